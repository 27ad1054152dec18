// The only code that needs nvcc: how tasks map to threads, and what lanes do together.

#include <cuda_runtime.h>

#include "trainer/kernels/cuda/specialise.h"
#include "trainer/kernels/cuda/warp_tile.h"

namespace tarjuma::gpu {
namespace {

// A thread, part of a warp, a warp, or a whole block. The groups within a warp are interleaved, so
// that neighbouring threads have neighbouring tasks.
template <int Lanes>
struct Group {
  static constexpr int kInWarp = Lanes < kWarp ? kWarp / Lanes : 1;
  [[maybe_unused]] static constexpr int lanes = Lanes;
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

template <typename Work>
constexpr int kThreads = Work::kLanes > kWarp ? Work::kLanes : 4 * kWarp;

// Told that one block is enough, the compiler gives attention all the registers that it needs.
template <typename Work>
constexpr int kLeastBlocks = std::is_base_of_v<Attend, Work> ? 1 : 0;

template <typename Element, int Size>
using Tile = std::conditional_t<std::is_same_v<Element, Bfloat16>, WarpTile<Size, Warp>,
                                RowTile<Element, Size, Group<Size / 32>>>;

template <typename Work>
constexpr bool kNeedsAmpere = false;
template <int Size, AttentionPass Pass>
constexpr bool kNeedsAmpere<AttendInTiles<WarpTile<Size, Warp>, Pass>> = true;

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr bool kIsBeforeAmpere = true;
#else
constexpr bool kIsBeforeAmpere = false;
#endif

// The lanes of a group share a task, so they all pass this test or none does.
template <typename Work>
__global__ void __launch_bounds__(kThreads<Work>, kLeastBlocks<Work>)
    run(const Work work, int64_t tasks) {
  using Lanes = Group<Work::kLanes>;
  if constexpr (kNeedsAmpere<Work> && kIsBeforeAmpere) {
    __trap();
  } else if (Lanes::task() < tasks) {
    work.run(Lanes::task(), Lanes());
  }
}

template <typename Work>
void launch(const Work& work, cudaStream_t stream) {
  const int64_t blocks = (work.tasks() * Work::kLanes + kThreads<Work> - 1) / kThreads<Work>;
  if (blocks > 0)
    run<<<static_cast<unsigned>(blocks), kThreads<Work>, 0, stream>>>(work, work.tasks());
}

}  // namespace

const char* launch_on_gpu(const Kernel& kernel, void* stream) {
  const auto on_stream = [&](const auto& work) { launch(work, static_cast<cudaStream_t>(stream)); };
  std::visit([&](const auto& work) { specialise<Tile>(work, on_stream); }, kernel);
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

}  // namespace tarjuma::gpu
