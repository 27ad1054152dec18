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
#include <numbers>

#include "trainer/kernels/dropout_hash.h"

#ifdef __CUDACC__
#define TARJUMA_KERNEL __device__ __forceinline__
#define TARJUMA_UNROLL _Pragma("unroll")
#else
#define TARJUMA_KERNEL inline
#define TARJUMA_UNROLL
#endif

namespace tarjuma::gpu {

constexpr int kWarp = 32;
constexpr float kNever = -1e30F;
constexpr float kLog2E = std::numbers::log2e_v<float>;

// Unrolled, so that arrays which it indexes stay in registers.
template <int Count, typename Body>
TARJUMA_KERNEL void repeat(const Body& body) {
  TARJUMA_UNROLL
  for (int i = 0; i < Count; ++i) body(i);
}

struct Division {
  int quotient, remainder;
};
TARJUMA_KERNEL Division divide(int64_t task, int divisor) {
  return {static_cast<int>(task / divisor), static_cast<int>(task % divisor)};
}

TARJUMA_KERNEL void add_atomically(float& total, float value) {
#ifdef __CUDACC__
  atomicAdd(&total, value);
#else
  std::atomic_ref(total) += value;
#endif
}

// On a GPU these two are one instruction each, good to two units in the last place.
TARJUMA_KERNEL float power_of_two(float x) {
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return std::exp2(x);
#endif
}

TARJUMA_KERNEL float reciprocal(float x) {
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / x;
#endif
}

TARJUMA_KERNEL float exponential(float x) { return power_of_two(x * kLog2E); }

// Two bfloat16 values in a word, the first in its low half.
TARJUMA_KERNEL float from_pair(uint32_t pair, int which) {
  return std::bit_cast<float>(which == 0 ? pair << 16 : pair & 0xffff0000);
}

TARJUMA_KERNEL uint32_t to_pair(float first, float second) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  uint32_t pair = 0;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
#else
  // To the nearest, ties to even. A NaN with all its bits set would carry into zero.
  const auto round = [](float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    return std::isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  };
  return round(first) | round(second) << 16;
#endif
}

struct Masks {
  const int32_t* keys = nullptr;  // Null for no dropout.
  uint32_t site = 0;
  uint32_t threshold = 0;
  float scale = 1;

  TARJUMA_KERNEL bool drops() const { return keys != nullptr; }
  TARJUMA_KERNEL uint32_t seed(int64_t row, int head = 0) const {
    return drops() ? dropout_hash::row_seed(keys[row], site, head) : 0;
  }
  TARJUMA_KERNEL bool keeps(uint32_t seed, int column) const {
    return dropout_hash::keeps(seed, column, threshold);
  }

  // To neighbouring values of a row, from `column` on.
  template <typename Pack>
  TARJUMA_KERNEL Pack apply(const Pack& pack, uint32_t seed, int column) const {
    if (!drops()) return pack;
    return Pack::of([&](int i) { return pack[i] * (keeps(seed, column + i) ? scale : 0); });
  }
};

}  // namespace tarjuma::gpu
