// How the tasks of a kernel map to threads.

#include <cuda_runtime.h>

#include "trainer/kernels/cuda/lanes.h"
#include "trainer/kernels/cuda/specialise.h"
#include "trainer/kernels/cuda/warp_tile.h"

namespace tarjuma::gpu {
namespace {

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
