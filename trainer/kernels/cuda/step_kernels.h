#pragma once

#include "trainer/kernels/cuda/packs.h"

// Attention in which each row has one query: in decoding, and in each step of an LSTM.
namespace tarjuma::gpu {

struct StepArguments {
  Matrix queries, keys_values;
  Matrix dots;  // float32 [rows x heads, most keys]
  const int32_t *first, *count, *index;
  int heads;

  constexpr int size() const { return queries.width / heads; }
  Format format() const { return {size(), queries.is_bfloat16}; }
  TARJUMA_KERNEL int slot(int row, int key) const {
    return index != nullptr ? index[first[row] + key] : first[row] + key;
  }
};

// Fills `dots` with the products of each head of x and the keys, or the values.
struct StepDots : StepArguments {
  static constexpr int kLanes = 8;
  Matrix x;
  bool takes_values;
  float scale;

  int64_t tasks() const { return dots.rows * dots.width; }
  template <typename Pack, typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& group) const {
    const auto [pair, key] = divide(task, dots.width);
    const int row = pair / heads;
    if (key >= count[row]) return;
    const int start = pair % heads * size();
    const int other_row = slot(row, key);
    const int other_start = start + (takes_values ? x.width : 0);
    Pack total;
    along<Pack>(size(), group, [&](int c) {
      total += Pack::load(x, row, start + c) * Pack::load(keys_values, other_row, other_start + c);
    });
    const float dot = group.sum(total.sum());
    if (group.lane == 0) dots.at(pair, key) = dot * scale;
  }
};

// A thread takes a pack of one head. `dots` holds the scores.
struct StepSum : StepArguments {
  static constexpr int kLanes = 1;
  Matrix out, coverage;

  int64_t tasks() const { return dots.rows * packs_in(size()); }
  template <typename Pack, typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& /*group*/) const {
    const auto [pair, pack] = divide(task, size() / Pack::kSize);
    const int row = pair / heads;
    const int column = pair % heads * size() + pack * Pack::kSize;
    const int keys = count[row];
    const float* scores = &dots.at(pair, 0);
    float top = kNever;
    for (int key = 0; key < keys; ++key) top = std::fmax(top, scores[key]);
    float total = 0;
    Pack sum;
    for (int key = 0; key < keys; ++key) {
      const float weight = exponential(scores[key] - top);
      total += weight;
      sum += Pack::load(keys_values, slot(row, key), queries.width + column) * weight;
    }
    (sum * (1 / total)).store(out, row, column);
    if (!coverage.exists()) return;
    const float share = 1 / (total * static_cast<float>(heads));
    for (int key = pack; key < keys; key += size() / Pack::kSize)
      add_atomically(coverage.at(row, key), exponential(scores[key] - top) * share);
  }
};

// In float32, for one head. A thread takes one column of a row, and then of each of its keys.
// `dots` holds the gradients of the probabilities.
struct StepBackward {
  static constexpr int kLanes = 1;
  Matrix queries, keys_values, dots, probabilities, d_out, d_queries, d_keys_values;
  const int32_t *first, *count;

  int64_t tasks() const { return queries.rows * queries.width; }
  template <typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& /*group*/) const {
    const auto [row, c] = divide(task, queries.width);
    const int keys = count[row];
    float mean = 0;
    for (int key = 0; key < keys; ++key) mean += probabilities.at(row, key) * dots.at(row, key);
    const float query = queries.at(row, c);
    const float d_sum = d_out.at(row, c);
    float d_query = 0;
    // No other thread adds there, but an atomic does not wait for the old value.
    for (int key = 0, slot = first[row]; key < keys; ++key, ++slot) {
      const float probability = probabilities.at(row, key);
      const float d_score = probability * (dots.at(row, key) - mean);
      d_query += d_score * keys_values.at(slot, c);
      add_atomically(d_keys_values.at(slot, c), d_score * query);
      add_atomically(d_keys_values.at(slot, queries.width + c), probability * d_sum);
    }
    d_queries.at(row, c) += d_query;
  }
};

}  // namespace tarjuma::gpu
