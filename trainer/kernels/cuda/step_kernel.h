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
      return group.sum(part) / std::sqrt(static_cast<float>(size));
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
        sums.set(row, c, sums.get(row, c) + probability * value);
      }
      if (coverage.data == nullptr || group.lane != 0) continue;
      add_atomically(static_cast<float*>(coverage.data)[row * coverage.width + key],
                     probability / static_cast<float>(heads));
    }
  }
};

}  // namespace tarjuma::gpu
