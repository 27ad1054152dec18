#pragma once

#include <array>

#include "trainer/kernels/cuda/portable.h"

// What a GPU's lanes do together. Only nvcc reads this.
namespace tarjuma::gpu {

// A thread, part of a warp, a warp, or a whole block. The groups within a warp are interleaved, so
// that neighbouring threads have neighbouring tasks.
template <int Lanes>
struct Group {
  static constexpr int kInWarp = Lanes < kWarp ? kWarp / Lanes : 1;
  static constexpr int lanes = Lanes;
  int lane = static_cast<int>(threadIdx.x / kInWarp % Lanes);

  static __device__ int64_t task() {
    const int64_t thread = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    return thread / (kInWarp * Lanes) * kInWarp + thread % kInWarp;
  }

  __device__ float sum(float value) const {
    return reduce(value, [](float a, float b) { return a + b; });
  }
  __device__ float max(float value) const {
    return reduce(value, [](float a, float b) { return fmaxf(a, b); });
  }

 private:
  template <typename Combine>
  __device__ float reduce(float value, Combine combine) const {
    constexpr auto kFirstGroup = static_cast<unsigned>(0xffffffff / ((1ULL << kInWarp) - 1));
    const unsigned members = kFirstGroup << threadIdx.x % kInWarp;
    for (int distance = kWarp / 2; distance >= kInWarp; distance /= 2) {
      value = combine(value, __shfl_xor_sync(members, value, distance));
    }
    if constexpr (Lanes > kWarp) {
      __shared__ float of_warps[Lanes / kWarp];  // NOLINT(modernize-avoid-c-arrays)
      if (lane % kWarp == 0) of_warps[lane / kWarp] = value;
      __syncthreads();
      value = of_warps[0];
      for (int warp = 1; warp < Lanes / kWarp; ++warp) value = combine(value, of_warps[warp]);
      __syncthreads();  // The next sum may write there.
    }
    return value;
  }
};

// The instructions that WarpTile needs.
struct Warp {
  static constexpr unsigned kAll = 0xffffffff;
  int lane = static_cast<int>(threadIdx.x % kWarp);

  static __device__ float exchange(float value, int distance) {
    return __shfl_xor_sync(kAll, value, distance);
  }
  static __device__ bool any(bool holds) { return __any_sync(kAll, holds ? 1 : 0) != 0; }
  static __device__ std::array<float, 4> multiply_add(std::array<uint32_t, 4> a,
                                                      std::array<uint32_t, 2> b,
                                                      std::array<float, 4> sums) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
    return sums;
  }
  // Of the [8, 8] matrix that the lanes' pairs make up.
  static __device__ uint32_t transpose(uint32_t pair) {
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair));
    return pair;
  }
};

}  // namespace tarjuma::gpu
