#include <ATen/Context.h>
#include <c10/core/AutogradState.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdlib>

#include "support/error.h"
#include "trainer/devices/gpus.h"
#include "trainer/kernels/cuda/gpu_backend.h"

namespace tarjuma {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

// Outside LibTorch's allocator: the context, and what loads later (kernels, cuBLAS and NCCL).
constexpr int64_t kContextBytes = 400'000'000;
constexpr int64_t kLibraryBytes = 400'000'000;

void launch(const gpu::Kernel& kernel) {
  if (const char* problem =
          gpu::launch_on_gpu(kernel, c10::cuda::getCurrentCUDAStream().stream())) {
    throw Error("a CUDA kernel failed: {}", problem);
  }
}

class CudaDevice final : public Device {
 public:
  using Device::Device;

  std::unique_ptr<Graph> capture(const std::function<void()>& work, Graph* sibling) override {
    return capture_on_gpu(work, sibling);
  }

  std::unique_ptr<Communicator> connect(Communicator& ranks) override {
    return ranks.size() > 1 ? nccl_ranks(ranks) : nullptr;
  }

  // The allocator's peak, and whatever else is on the card now, other processes included.
  int64_t peak_memory() const override {
    size_t free = 0;
    size_t total = 0;
    C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
    const auto reserved = allocator::getDeviceStats(traits.place.index()).reserved_bytes[0];
    return static_cast<int64_t>(total - free) - reserved.current + reserved.peak;
  }
};

// Caps the allocator, so that running past a limit fails as it would on a card of that size.
int64_t limit_memory(int64_t wanted, c10::DeviceIndex index) {
  size_t free = 0;
  size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  const int64_t available = static_cast<int64_t>(free) + kContextBytes;
  const int64_t limit = wanted > 0 ? std::min(wanted, available) : available;
  const auto for_tensors = static_cast<double>(limit - kContextBytes - kLibraryBytes);
  // A limit too small for any model is refused later, with what the model needs.
  allocator::setMemoryFraction(std::max(for_tensors, 1e8) / static_cast<double>(total), index);
  return limit;
}

}  // namespace

int count_gpus() { return c10::cuda::device_count(); }

std::unique_ptr<Device> open_gpu(const DeviceOptions& options, Communicator& ranks) {
  const auto index = static_cast<c10::DeviceIndex>(choose_gpu(ranks.local_rank(), count_gpus()));
  cudaDeviceProp card{};
  C10_CUDA_CHECK(cudaGetDeviceProperties(&card, index));
  // NCCL takes ranks with different NCCL_HOSTIDs for different hosts, and lets them share a card.
  const char* host = std::getenv("NCCL_HOSTID");
  std::string identity =
      std::string(card.uuid.bytes, sizeof card.uuid.bytes) + (host != nullptr ? host : "");
  identity.resize(128);
  refuse_shared_gpu(identity, ranks);

  c10::cuda::set_device(index);
  at::globalContext().lazyInitDevice(at::kCUDA);
  // The default stream cannot be captured, so all work goes on another, and from this thread alone.
  c10::cuda::setCurrentCUDAStream(c10::cuda::getStreamFromPool(/*isHighPriority=*/false, index));
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  // A weight's gradient is a sum over thousands of rows, which cuBLAS may otherwise split in bf16.
  at::globalContext().setAllowBF16ReductionCuBLAS(false);

  static const gpu::GpuBackend backend(launch);
  const at::ScalarType precision = choose_precision(options.precision, card.major);
  const bool is_fast = precision == at::kBFloat16;  // Only then do launches bound the step.
  // For what stays in float32 then: an LSTM's products, and Muon's.
  at::globalContext().setAllowTF32CuBLAS(is_fast);
  return std::make_unique<CudaDevice>(
      DeviceTraits{.description = fmt::format("{} in {}", card.name, is_fast ? "bf16" : "fp32"),
                   .backend = &backend,
                   .place = {at::kCUDA, index},
                   .precision = precision,
                   .replays_graphs = is_fast,
                   .fast_micro_batch = is_fast ? 36'864 : 9216,
                   .memory_limit = limit_memory(options.memory_limit, index),
                   .memory_overhead = kContextBytes + kLibraryBytes});
}

}  // namespace tarjuma
