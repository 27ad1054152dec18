#include "trainer/devices/device.h"

#include <ATen/Parallel.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "datasets/shards/shard_cache.h"
#include "support/error.h"
#include "support/files.h"
#include "trainer/devices/gpus.h"
#include "trainer/devices/host_memory.h"

namespace tarjuma {
namespace {

std::unique_ptr<Device> open_cpu(const DeviceOptions& options, const Communicator& ranks) {
  if (options.precision == "bf16") throw InputError("the CPU has no bf16. Leave out --precision");
  // Code, libraries and their work space. CUDA's libraries are large even when they are not used.
  constexpr int64_t kProgram = kHasCuda ? 550'000'000 : 200'000'000;
  constexpr int64_t kShardCache = ShardCache::kChunks * kChunkLength * sizeof(Token);
  return std::make_unique<Device>(DeviceTraits{
      .description = fmt::format("the CPU, {} thread{} a rank", options.threads,
                                 options.threads == 1 ? "" : "s"),
      .backend = &Backend::cpu(),
      .packing = options.precision == "int8" ? Packing::int8 : Packing::exact,
      // Beyond this, products get no faster and activations fall out of the caches.
      .fast_micro_batch = std::max<int64_t>(2048, int64_t{512} * options.threads),
      .memory_limit = options.memory_limit > 0 ? options.memory_limit
                                               : available_host_memory() / ranks.local_size(),
      .memory_overhead = kProgram + kShardCache});
}

std::string why_no_gpu() {
  return kHasCuda ? "CUDA finds no usable GPU. Check the driver and CUDA_VISIBLE_DEVICES"
                  : "this build has no CUDA support. Build with make CUDA=1";
}

}  // namespace

std::unique_ptr<Graph> Device::capture(const std::function<void()>& /*work*/, Graph* /*sibling*/) {
  throw Error("{} has no graphs", traits.description);
}

int64_t Device::peak_memory() const {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

void Routine::operator()() {
  if (graph_) {
    graph_->replay();
    return;
  }
  work_();
  if (device_.traits.replays_graphs) graph_ = device_.capture(work_, nullptr);
}

std::unique_ptr<Device> open_device(const DeviceOptions& options, Communicator& ranks) {
  at::set_num_threads(options.threads);
  const bool needs_cpu = options.precision == "int8";
  if (needs_cpu && options.kind == "cuda")
    throw InputError("only the CPU has int8. Leave out --device or --precision");
  if (needs_cpu || options.kind == "cpu") return open_cpu(options, ranks);
  std::array ranks_with_gpus{0.0};
  if constexpr (kHasCuda) ranks_with_gpus[0] = count_gpus() > 0 ? 1 : 0;
  ranks.sum(ranks_with_gpus);
  if constexpr (kHasCuda) {
    if (ranks_with_gpus[0] == ranks.size()) return open_gpu(options, ranks);
  }
  if (ranks_with_gpus[0] > 0) {
    throw InputError("only {} of the {} ranks see a GPU. Give each one, or use --device cpu",
                     ranks_with_gpus[0], ranks.size());
  }
  if (options.kind == "cuda") throw InputError("{}", why_no_gpu());
  if (fs::exists("/dev/nvidiactl")) spdlog::warn("this machine has a GPU, but {}", why_no_gpu());
  return open_cpu(options, ranks);
}

}  // namespace tarjuma
