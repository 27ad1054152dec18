// The only code that needs nvcc: how a kernel's tasks map to threads, and sums over a group.

#include <cuda_runtime.h>

#include "trainer/kernels/cuda/launch.h"

namespace tarjuma::gpu {
namespace {

// A thread, a warp, or a whole block.
template <int Lanes>
struct Group {
  int lane;
  int lanes = Lanes;

  __device__ float sum(float value) const {
    return reduce(value, [](float a, float b) { return a + b; });
  }
  __device__ float max(float value) const {
    return reduce(value, [](float a, float b) { return fmaxf(a, b); });
  }

 private:
  template <typename Combine>
  __device__ float reduce(float value, Combine combine) const {
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      value = combine(value, __shfl_xor_sync(0xffffffff, value, distance));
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

template <typename Work>
constexpr int kThreads = Work::kLanes > kWarp ? Work::kLanes : 4 * kWarp;

// The lanes of a group share a task, so they all pass this test or none does.
template <typename Work>
__global__ void __launch_bounds__(kThreads<Work>) run(const Work work, int64_t tasks) {
  const int64_t task = (int64_t{blockIdx.x} * kThreads<Work> + threadIdx.x) / Work::kLanes;
  if (task < tasks)
    work.run(task, Group<Work::kLanes>{static_cast<int>(threadIdx.x % Work::kLanes)});
}

template <typename Work>
void launch(const Work& work, cudaStream_t stream) {
  const int64_t blocks = (work.tasks() * Work::kLanes + kThreads<Work> - 1) / kThreads<Work>;
  if (blocks > 0)
    run<<<static_cast<unsigned>(blocks), kThreads<Work>, 0, stream>>>(work, work.tasks());
}

}  // namespace

const char* launch_on_gpu(const Kernel& kernel, void* stream) {
  std::visit([&](const auto& work) { launch(work, static_cast<cudaStream_t>(stream)); }, kernel);
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

}  // namespace tarjuma::gpu
