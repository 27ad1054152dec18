#include "trainer/loop/memory.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "datasets/shards/shard_cache.h"
#include "support/error.h"
#include "support/files.h"
#include "support/progress.h"
#include "trainer/kernels/operations.h"

namespace tarjuma {
namespace {

constexpr int64_t kFloat = sizeof(float);
constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

int64_t free_on_node() {
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;) {
    if (int64_t kilobytes = 0; word == "MemAvailable:" && info >> kilobytes)
      return kilobytes * 1024;
  }
  return kUnlimited;
}

// SLURM and containers set these, on the process's group or on any above it.
int64_t control_group_limit() {
  int64_t least = kUnlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_unified = line.starts_with("0::");
    if (!is_unified && line.find(":memory:") == std::string::npos) continue;
    fs::path group = is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (const fs::path& part : fs::path(line.substr(line.find(":/") + 1))) {
      group /= part.relative_path();
      std::ifstream file(group / (is_unified ? "memory.max" : "memory.limit_in_bytes"));
      if (int64_t limit = 0; file >> limit) least = std::min(least, limit);
    }
  }
  return least;
}

}  // namespace

MemoryNeeds estimate_memory(ModelSize model) {
  constexpr int64_t kProgram = 200'000'000;  // Code, libraries and their work space.
  constexpr int64_t kCache = ShardCache::kChunks * kChunkLength * sizeof(Token);
  constexpr int64_t kBuffers = 4;  // Weights, gradients and two moments.
  const int64_t logits = std::max(kernels::kLogitsPerChunk, model.vocabulary);
  // A quarter more for the gaps that tensors of changing size leave in the heap.
  return {.fixed = kProgram + kCache + (kBuffers * model.parameters + logits) * kFloat,
          .per_token = model.activations_per_token * kFloat * 5 / 4};
}

int64_t available_memory() { return std::min(free_on_node(), control_group_limit()); }

int64_t choose_micro_batch(MemoryNeeds needs, int64_t limit, int64_t longest_sequence,
                           int threads) {
  // Beyond this, products get no faster and activations fall out of the caches.
  const int64_t enough = std::max<int64_t>(2048, int64_t{512} * threads);
  const int64_t fitting = (limit - needs.fixed) / needs.per_token;
  if (fitting < longest_sequence) {
    throw InputError(
        "each rank needs {} of memory for this model, and has {}. Give it more, start "
        "fewer ranks on a node, or make the model smaller",
        format_bytes(static_cast<double>(needs.fixed + longest_sequence * needs.per_token)),
        format_bytes(static_cast<double>(limit)));
  }
  return std::min(enough, fitting);
}

}  // namespace tarjuma
