#pragma once

// What GPU kernels are written in. It is plain C++ too, so that tests run the same code on the
// host.
//
// A kernel is a struct of arguments with `tasks()`, `kLanes`, and `run(task, group)`. The lanes of
// a group run one task together: a group has `lane` and `lanes`, and `sum` and `max` over them.

#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>

#include "trainer/kernels/dropout_hash.h"

#ifdef __CUDACC__
#define TARJUMA_KERNEL __device__ __forceinline__
#define TARJUMA_UNROLL _Pragma("unroll")
#else
#define TARJUMA_KERNEL inline
#define TARJUMA_UNROLL
#endif

namespace tarjuma::gpu {

constexpr float kNever = -1e30F;

TARJUMA_KERNEL void add_atomically(float& total, float value) {
#ifdef __CUDACC__
  atomicAdd(&total, value);
#else
  std::atomic_ref(total) += value;
#endif
}

// Activations in float32 or bfloat16. All lanes take the same branch, and memory sets the pace.
struct Matrix {
  void* data = nullptr;
  int64_t rows = 0;
  int width = 0;
  bool is_bfloat16 = false;

  TARJUMA_KERNEL float get(int64_t row, int column) const {
    const int64_t index = row * width + column;
    if (!is_bfloat16) return static_cast<const float*>(data)[index];
    return std::bit_cast<float>(uint32_t{static_cast<const uint16_t*>(data)[index]} << 16);
  }

  TARJUMA_KERNEL void set(int64_t row, int column, float value) const {
    const int64_t index = row * width + column;
    if (!is_bfloat16) {
      static_cast<float*>(data)[index] = value;
      return;
    }
    // To the nearest, ties to even. A GPU's NaN has all its bits set, and would carry into zero.
    const auto bits = std::bit_cast<uint32_t>(value);
    const uint32_t rounded = std::isnan(value) ? 0x7fc00000 : bits + 0x7fff + (bits >> 16 & 1);
    static_cast<uint16_t*>(data)[index] = static_cast<uint16_t>(rounded >> 16);
  }

  TARJUMA_KERNEL void add(int64_t row, int column, float value) const {
    set(row, column, get(row, column) + value);
  }
};

struct Masks {
  const int32_t* keys = nullptr;  // Null for no dropout.
  uint32_t site = 0;
  uint32_t threshold = 0;
  float scale = 1;

  TARJUMA_KERNEL uint32_t seed(int64_t row, int head = 0) const {
    return keys == nullptr ? 0 : dropout_hash::row_seed(keys[row], site, head);
  }
  TARJUMA_KERNEL float factor(uint32_t seed, int column) const {
    return dropout_hash::keeps(seed, column, threshold) ? scale : 0;
  }
};

}  // namespace tarjuma::gpu
