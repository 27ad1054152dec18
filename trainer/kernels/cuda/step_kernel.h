#pragma once

#include "trainer/kernels/cuda/row_kernels.h"

namespace tarjuma::gpu {

// Attention in decoding. A warp takes one head of one row, and its lanes share the columns.
struct AttendStep {
  static constexpr int kLanes = kWarp;
  Matrix queries, keys_values;
  Matrix sums, coverage;  // float32
  const int32_t* first;
  const int32_t* count;
  const int32_t* index;
  int heads;
  float scale;

  int64_t tasks() const { return queries.rows * heads; }
  template <typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& group) const {
    const int64_t row = task / heads;
    const int size = queries.width / heads;
    const int begin = static_cast<int>(task % heads) * size + group.lane;
    const int end = begin - group.lane + size;
    const auto slot = [&](int key) {
      return index != nullptr ? index[first[row] + key] : first[row] + key;
    };
    const auto score = [&](int key) {
      float part = 0;
      for (int c = begin; c < end; c += group.lanes) {
        part += queries.get(row, c) * keys_values.get(slot(key), c);
      }
      return group.sum(part) * scale;
    };

    float top = kNever;
    float total = 0;
    for (int key = 0; key < count[row]; ++key) {
      const float next = score(key);
      const float highest = std::fmax(top, next);
      total = total * std::exp(top - highest) + std::exp(next - highest);
      top = highest;
    }
    for (int c = begin; c < end; c += group.lanes) sums.set(row, c, 0);
    for (int key = 0; key < count[row]; ++key) {
      const float probability = std::exp(score(key) - top) / total;
      for (int c = begin; c < end; c += group.lanes) {
        const float value = keys_values.get(slot(key), queries.width + c);
        sums.add(row, c, probability * value);
      }
      if (coverage.data == nullptr || group.lane != 0) continue;
      add_atomically(static_cast<float*>(coverage.data)[row * coverage.width + key],
                     probability / static_cast<float>(heads));
    }
  }
};

struct AttendStepBackward {
  static constexpr int kLanes = kWarp;
  Matrix queries, keys_values, probabilities, d_out, d_queries, d_keys_values;
  const int32_t* first;
  const int32_t* count;

  int64_t tasks() const { return queries.rows; }
  template <typename Group>
  TARJUMA_KERNEL void run(int64_t row, const Group& group) const {
    const int width = queries.width;
    const auto d_probability = [&](int key) {
      float part = 0;
      for (int c = group.lane; c < width; c += group.lanes) {
        part += d_out.get(row, c) * keys_values.get(first[row] + key, width + c);
      }
      return group.sum(part);
    };
    float mean = 0;
    for (int key = 0; key < count[row]; ++key)
      mean += probabilities.get(row, key) * d_probability(key);
    for (int key = 0; key < count[row]; ++key) {
      const int slot = first[row] + key;
      const float probability = probabilities.get(row, key);
      const float d_score = probability * (d_probability(key) - mean);
      for (int c = group.lane; c < width; c += group.lanes) {
        d_queries.add(row, c, d_score * keys_values.get(slot, c));
        d_keys_values.add(slot, c, d_score * queries.get(row, c));
        d_keys_values.add(slot, width + c, probability * d_out.get(row, c));
      }
    }
  }
};

}  // namespace tarjuma::gpu
