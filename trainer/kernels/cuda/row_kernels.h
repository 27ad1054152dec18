#pragma once

#include "trainer/kernels/cuda/portable.h"
#include "trainer/kernels/gelu_terms.h"
#include "trainer/kernels/score.h"

// The kernels of Backend, in which a warp or a block takes a row, or a thread takes a column.
namespace tarjuma::gpu {

constexpr int kWarp = 32;

struct Table {
  float* data = nullptr;  // Null if there are fewer than three.
  const int32_t* ids = nullptr;
  float scale = 1;

  TARJUMA_KERNEL float& at(int64_t row, int column, int64_t width) const {
    return data[ids[row] * width + column];
  }
};

struct Embed {
  static constexpr int kLanes = kWarp;
  Table first, second, third;
  Matrix out;
  bool accumulates;

  int64_t tasks() const { return out.rows; }
  template <typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    for (int c = group.lane; c < out.width; c += group.lanes) {
      float sum = first.scale * first.at(row, c, out.width);
      if (second.data != nullptr) sum += second.scale * second.at(row, c, out.width);
      if (third.data != nullptr) sum += third.scale * third.at(row, c, out.width);
      out.set(row, c, accumulates ? out.get(row, c) + sum : sum);
    }
  }
};

struct EmbedBackward {
  static constexpr int kLanes = kWarp;
  Table gradient;
  Matrix d_out;

  int64_t tasks() const { return d_out.rows; }
  template <typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    for (int c = group.lane; c < d_out.width; c += group.lanes) {
      add_atomically(gradient.at(row, c, d_out.width), gradient.scale * d_out.get(row, c));
    }
  }
};

struct Drop {
  static constexpr int kLanes = kWarp;
  Matrix x, out;
  Masks masks;

  int64_t tasks() const { return x.rows; }
  template <typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    const uint32_t seed = masks.seed(row);
    for (int c = group.lane; c < x.width; c += group.lanes) {
      out.set(row, c, x.get(row, c) * masks.factor(seed, c));
    }
  }
};

struct BiasGelu {
  static constexpr int kLanes = 4 * kWarp;
  Matrix x, slope;
  const float* bias;

  int64_t tasks() const { return x.rows; }
  template <typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    using namespace gelu_terms;
    for (int c = group.lane; c < x.width; c += group.lanes) {
      const float in = x.get(row, c) + bias[c];
      const float bell = std::exp(-0.5F * in * in);
      const float t = 1 / (1 + kScale * std::fabs(in));
      const float tail = t * (kA4 + t * (kA3 + t * (kA2 + t * (kA1 + t * kA0)))) * bell;
      const float below = in < 0 ? tail : 1 - tail;
      x.set(row, c, in * below);
      slope.set(row, c, below + in * kPeakDensity * bell);
    }
  }
};

// sums += the column sums of x, or of x times `factor`. That product may replace the factor.
struct ColumnSums {
  static constexpr int kLanes = 1;
  static constexpr int kRows = 32;
  Matrix x;
  float* sums;
  Matrix factor = {};
  bool keeps_product = false;

  int64_t tasks() const { return (x.rows + kRows - 1) / kRows * x.width; }
  template <typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& /*group*/) const {
    const auto column = static_cast<int>(task % x.width);
    const int64_t first = task / x.width * kRows;
    float sum = 0;
    for (int64_t row = first; row < first + kRows && row < x.rows; ++row) {
      const float value =
          x.get(row, column) * (factor.data != nullptr ? factor.get(row, column) : 1);
      if (keeps_product) factor.set(row, column, value);
      sum += value;
    }
    add_atomically(sums[column], sum);
  }
};

struct NormArguments {
  Masks masks;
  const float* gain;
  Matrix standardised;
  float* inverse_deviations;
};

struct AddNorm : NormArguments {
  static constexpr int kLanes = kWarp;
  Matrix x, residual, sum, out;
  const float* bias;
  float epsilon;

  int64_t tasks() const { return x.rows; }
  template <typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    const uint32_t seed = masks.seed(row);
    // Computed again in each pass, from the cache, rather than rounded to bfloat16 and stored.
    const auto input = [&](int c) {
      return x.get(row, c) * masks.factor(seed, c) +
             (residual.data != nullptr ? residual.get(row, c) : 0);
    };
    float total = 0;
    for (int c = group.lane; c < x.width; c += group.lanes) total += input(c);
    const float mean = group.sum(total) / static_cast<float>(x.width);
    float squares = 0;
    for (int c = group.lane; c < x.width; c += group.lanes) {
      const float centred = input(c) - mean;
      squares += centred * centred;
    }
    const float scale = 1 / std::sqrt(group.sum(squares) / static_cast<float>(x.width) + epsilon);
    if (group.lane == 0) inverse_deviations[row] = scale;
    for (int c = group.lane; c < x.width; c += group.lanes) {
      const float standard = (input(c) - mean) * scale;
      if (sum.data != nullptr) sum.set(row, c, input(c));
      standardised.set(row, c, standard);
      out.set(row, c, standard * gain[c] + bias[c]);
    }
  }
};

// The gradients of gain and bias are column sums.
struct AddNormBackward : NormArguments {
  static constexpr int kLanes = kWarp;
  Matrix d_out, d_carried, d_x, d_residual;

  int64_t tasks() const { return d_out.rows; }
  template <typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    float total = 0;
    float along_standard = 0;
    for (int c = group.lane; c < d_out.width; c += group.lanes) {
      const float gradient = d_out.get(row, c) * gain[c];
      total += gradient;
      along_standard += gradient * standardised.get(row, c);
    }
    const float mean = group.sum(total) / static_cast<float>(d_out.width);
    const float projection = group.sum(along_standard) / static_cast<float>(d_out.width);
    const float scale = inverse_deviations[row];
    const uint32_t seed = masks.seed(row);
    for (int c = group.lane; c < d_out.width; c += group.lanes) {
      const float d_sum =
          (d_out.get(row, c) * gain[c] - mean - standardised.get(row, c) * projection) * scale +
          (d_carried.data != nullptr ? d_carried.get(row, c) : 0);
      if (d_residual.data != nullptr) d_residual.set(row, c, d_sum);
      d_x.set(row, c, d_sum * masks.factor(seed, c));
    }
  }
};

struct SoftmaxLoss {
  static constexpr int kLanes = 16 * kWarp;
  Matrix logits;
  const float* bias;
  const int32_t* targets;
  float smoothing;
  float* scores;
  bool differentiate;

  int64_t tasks() const { return logits.rows; }
  template <typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    const auto logit = [&](int c) { return logits.get(row, c) + bias[c]; };
    const int32_t target = targets[row];
    const bool counts = target >= 0;
    // Read now: the sums below hold every lane back until all have read it, and then it is
    // replaced.
    const float target_logit = counts ? logit(target) : 0;
    float highest = kNever;
    for (int c = group.lane; c < logits.width; c += group.lanes)
      highest = std::fmax(highest, logit(c));
    const float top = group.max(highest);
    float total = 0;
    for (int c = group.lane; c < logits.width; c += group.lanes) total += std::exp(logit(c) - top);
    const float sum = group.sum(total);
    if (group.lane == 0) {
      float* score = scores + row * kScoreColumns;
      score[kLoss] = counts ? top - target_logit + std::log(sum) : 0;
      score[kCorrect] = counts && target_logit >= top ? 1 : 0;
      score[kPredictions] = counts ? 1 : 0;
    }
    const float scale = counts ? 1 / sum : 0;
    const float even = counts ? smoothing / static_cast<float>(logits.width) : 0;
    for (int c = group.lane; differentiate && c < logits.width; c += group.lanes) {
      logits.set(row, c,
                 std::exp(logit(c) - top) * scale - even - (c == target ? 1 - smoothing : 0));
    }
  }
};

}  // namespace tarjuma::gpu
