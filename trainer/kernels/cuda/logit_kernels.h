#pragma once

#include <limits>

#include "trainer/kernels/cuda/packs.h"
#include "trainer/kernels/score.h"

// Kernels in which a block takes a row of logits.
namespace tarjuma::gpu {

struct Softmax {
  float top;
  float sum;  // Of the exponentials of logit - top.
};

// In one pass over the row.
template <typename Pack, typename Group, typename LogitsAt>
TARJUMA_KERNEL Softmax softmax_of(int width, const Group& group, const LogitsAt& logits_at) {
  float highest = kNever;
  float total = 0;
  along<Pack>(width, group, [&](int c) {
    const Pack logits = logits_at(c);
    const float higher = std::fmax(highest, logits.max());
    total = total * exponential(highest - higher) +
            Pack::of([&](int i) { return exponential(logits[i] - higher); }).sum();
    highest = higher;
  });
  const float top = group.max(highest);
  return {top, group.sum(total * exponential(highest - top))};
}

struct SoftmaxLoss {
  static constexpr int kLanes = 16 * kWarp;  // With fewer, the rows in flight outgrow the cache.
  Matrix logits;
  const float* bias;
  const int32_t* targets;
  float smoothing;
  float* scores;
  bool differentiate;

  Format format() const { return logits.format(); }
  int64_t tasks() const { return logits.rows; }
  template <typename Pack, typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    const auto logits_at = [&](int c) { return Pack::load(logits, row, c) + Pack::load(bias + c); };
    const int32_t target = targets[row];
    const bool counts = target >= 0;
    // Read now: the sums hold every lane back until all have read it, and then it is replaced.
    const float target_logit =
        counts ? Pack::Single::load(logits, row, target)[0] + bias[target] : 0;
    const Softmax softmax = softmax_of<Pack>(logits.width, group, logits_at);
    if (group.lane == 0) {
      float* score = scores + row * kScoreColumns;
      score[kLoss] = counts ? softmax.top - target_logit + std::log(softmax.sum) : 0;
      score[kCorrect] = counts && target_logit >= softmax.top ? 1 : 0;
      score[kPredictions] = counts ? 1 : 0;
    }
    if (!differentiate) return;
    const float scale = counts ? 1 / softmax.sum : 0;
    const float even = counts ? smoothing / static_cast<float>(logits.width) : 0;
    along<Pack>(logits.width, group, [&](int c) {
      const Pack in = logits_at(c) - softmax.top;
      Pack::of([&](int i) {
        return exponential(in[i]) * scale - (c + i == target ? even + 1 - smoothing : even);
      }).store(logits, row, c);
    });
  }
};

// Each lane offers its best piece. The one whose offer is taken looks for its next best.
struct Choose {
  static constexpr int kLanes = 4 * kWarp;
  Matrix logits;  // float32
  const float* bans;
  int count;
  int64_t* pieces;
  float *log_probabilities, *log_sums;

  int64_t tasks() const { return logits.rows; }
  template <typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    using Single = Pack<float, 1>;
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    const Softmax softmax =
        softmax_of<Single>(logits.width, group, [&](int c) { return logits.at(row, c); });
    const float log_sum = softmax.top + std::log(softmax.sum);
    if (group.lane == 0) log_sums[row] = log_sum;

    struct Offer {
      float value;
      int piece;
    };
    const auto best_after = [&](Offer taken) {
      Offer best{-kInfinity, 0};
      along<Single>(logits.width, group, [&](int c) {
        const float value = logits.at(row, c) + bans[c];
        const bool is_left = value < taken.value || (value == taken.value && c > taken.piece);
        if (is_left && value > best.value) best = {value, c};
      });
      return best;
    };
    Offer offer = best_after({kInfinity, -1});
    for (int place = 0; place < count; ++place) {
      const float value = group.max(offer.value);
      // The first of equals. Float32 holds the number of any piece.
      const auto piece = static_cast<int>(
          -group.max(offer.value == value ? -static_cast<float>(offer.piece) : -kInfinity));
      if (group.lane == 0) {
        pieces[row * count + place] = piece;
        log_probabilities[row * count + place] = value - log_sum;
      }
      if (offer.piece == piece) offer = best_after({value, piece});
    }
  }
};

}  // namespace tarjuma::gpu
