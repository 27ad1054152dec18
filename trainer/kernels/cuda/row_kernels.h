#pragma once

#include "trainer/kernels/cuda/packs.h"
#include "trainer/kernels/gelu_terms.h"

// Kernels in which a warp takes a row.
namespace tarjuma::gpu {

struct Table {
  float* data = nullptr;
  const int32_t* ids = nullptr;
  float scale = 1;

  TARJUMA_KERNEL float* at(int64_t row, int column, int64_t width) const {
    return data + ids[row] * width + column;
  }
};

struct Embed {
  static constexpr int kLanes = kWarp;
  static constexpr int kMostTables = 3;
  std::array<Table, kMostTables> tables;  // The last may have no data.
  Matrix out;
  bool accumulates;

  Format format() const { return out.format(); }
  int64_t tasks() const { return out.rows; }
  template <typename Pack, typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    along<Pack>(out.width, group, [&](int c) {
      Pack sum = accumulates ? Pack::load(out, row, c) : 0;
      repeat<kMostTables>([&](int i) {
        const Table& table = tables[i];
        if (table.data != nullptr) sum += Pack::load(table.at(row, c, out.width)) * table.scale;
      });
      sum.store(out, row, c);
    });
  }
};

struct Drop {
  static constexpr int kLanes = kWarp;
  Matrix x, out;
  Masks masks;

  Format format() const { return x.format(); }
  int64_t tasks() const { return x.rows; }
  template <typename Pack, typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    const uint32_t seed = masks.seed(row);
    along<Pack>(x.width, group,
                [&](int c) { masks.apply(Pack::load(x, row, c), seed, c).store(out, row, c); });
  }
};

struct BiasGelu {
  static constexpr int kLanes = kWarp;
  Matrix x, slope;
  const float* bias;

  Format format() const { return x.format(); }
  int64_t tasks() const { return x.rows; }
  template <typename Pack, typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    using namespace gelu_terms;
    along<Pack>(x.width, group, [&](int c) {
      const Pack in = Pack::load(x, row, c) + Pack::load(bias + c);
      const Pack bell = Pack::of([&](int i) { return power_of_two(-kLog2E / 2 * in[i] * in[i]); });
      const Pack below = Pack::of([&](int i) {
        const float t = reciprocal(1 + kScale * std::fabs(in[i]));
        const float tail = t * (kA4 + t * (kA3 + t * (kA2 + t * (kA1 + t * kA0)))) * bell[i];
        return in[i] < 0 ? tail : 1 - tail;
      });
      (in * below).store(x, row, c);
      (below + in * float{kPeakDensity} * bell).store(slope, row, c);
    });
  }
};

struct NormArguments {
  static constexpr int kLanes = kWarp;
  Masks masks;
  const float* gain;
  Matrix standardised;
  float* inverse_deviations;

  Format format() const { return standardised.format(); }
  int64_t tasks() const { return standardised.rows; }
};

struct AddNorm : NormArguments {
  Matrix x, residual, sum, out;
  const float* bias;
  float epsilon;

  template <typename Pack, typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    const uint32_t seed = masks.seed(row);
    const auto add = [&](int c) {
      const Pack carried = residual.exists() ? Pack::load(residual, row, c) : 0;
      return masks.apply(Pack::load(x, row, c), seed, c) + carried;
    };
    // A lane's first pack stays in registers. Any others are computed again in each pass, rather
    // than rounded to bfloat16 and stored.
    const int first_column = group.lane * Pack::kSize;
    const Pack first = first_column < x.width ? add(first_column) : 0;
    const auto input = [&](int c) { return c == first_column ? first : add(c); };
    const float share = 1 / static_cast<float>(x.width);

    float total = 0;
    along<Pack>(x.width, group, [&](int c) { total += input(c).sum(); });
    const float mean = group.sum(total) * share;
    float squares = 0;
    along<Pack>(x.width, group, [&](int c) {
      const Pack centred = input(c) - mean;
      squares += (centred * centred).sum();
    });
    const float scale = 1 / std::sqrt(group.sum(squares) * share + epsilon);
    if (group.lane == 0) inverse_deviations[row] = scale;
    along<Pack>(x.width, group, [&](int c) {
      const Pack in = input(c);
      const Pack standard = (in - mean) * scale;
      (standard * Pack::load(gain + c) + Pack::load(bias + c)).store(out, row, c);
      standard.store(standardised, row, c);
      if (sum.exists()) in.store(sum, row, c);
    });
  }
};

struct AddNormBackward : NormArguments {
  Matrix d_out, d_carried, d_x, d_residual;

  template <typename Pack, typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    const float scale = inverse_deviations[row];
    const uint32_t seed = masks.seed(row);
    const auto gradient = [&](int c) { return Pack::load(d_out, row, c) * Pack::load(gain + c); };
    const auto standard = [&](int c) { return Pack::load(standardised, row, c); };
    float total = 0;
    float along_standard = 0;
    along<Pack>(d_out.width, group, [&](int c) {
      total += gradient(c).sum();
      along_standard += (gradient(c) * standard(c)).sum();
    });
    const float share = 1 / static_cast<float>(d_out.width);
    const float mean = group.sum(total) * share;
    const float projection = group.sum(along_standard) * share;
    along<Pack>(d_out.width, group, [&](int c) {
      Pack d_sum = (gradient(c) - mean - standard(c) * projection) * scale;
      if (d_carried.exists()) d_sum += Pack::load(d_carried, row, c);
      if (d_residual.exists()) d_sum.store(d_residual, row, c);
      masks.apply(d_sum, seed, c).store(d_x, row, c);
    });
  }
};

}  // namespace tarjuma::gpu
