#include "trainer/loop/memory.h"

#include <algorithm>
#include <limits>
#include <new>
#include <string>

#include "support/error.h"
#include "support/files.h"
#include "support/progress.h"

namespace tarjuma {
namespace {

// One empty file for each cap, named after it, since several ranks may leave one at the same
// moment.
constexpr std::string_view kCapsFolder = "micro-batch-caps";

}  // namespace

int64_t choose_micro_batch(ModelSize model, const DeviceTraits& device, int64_t longest_sequence) {
  const auto value = static_cast<int64_t>(at::elementSize(device.precision));
  // Weights, gradients and two moments; in bfloat16 also operands, and a gradient on its way.
  const int64_t per_parameter = 4 * int64_t{sizeof(float)} + model.extra_bytes +
                                (device.precision == at::kFloat ? 0 : 2 * value);
  // Graphs keep their memory while a new shape, or validation, runs beside them.
  const int64_t copies = device.replays_graphs ? 2 : 1;
  const int64_t logits = std::max(device.backend->logits_per_chunk(), model.vocabulary);
  const int64_t fixed =
      device.memory_overhead + model.parameters * per_parameter + copies * logits * value;
  // A quarter more for padding, and for the gaps that tensors of changing size leave.
  const int64_t per_token = copies * model.activations_per_token * value * 5 / 4;

  const int64_t fitting = (device.memory_limit - fixed) / per_token;
  if (fitting < longest_sequence) {
    throw InputError(
        "each rank needs {} of memory for this model, and has {}. Give it more, start "
        "fewer ranks on a node, or make the model smaller",
        format_bytes(static_cast<double>(fixed + longest_sequence * per_token)),
        format_bytes(static_cast<double>(device.memory_limit)));
  }
  return std::min(model.parts * device.fast_micro_batch, fitting);
}

bool is_out_of_memory(const std::exception& error) {
  // LibTorch's CPU allocator, and cuBLAS, throw plain errors.
  const std::string_view message = error.what();
  const auto says = [&](std::string_view text) { return message.contains(text); };
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
         dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
         says("can't allocate memory") || says("CUBLAS_STATUS_ALLOC_FAILED");
}

void cap_micro_batch(const fs::path& run_folder, int64_t tokens) {
  fs::create_directories(run_folder / kCapsFolder);
  const std::ofstream mark(run_folder / kCapsFolder / std::to_string(tokens));
}

int64_t micro_batch_cap(const fs::path& run_folder) {
  int64_t least = std::numeric_limits<int64_t>::max();
  if (!fs::exists(run_folder / kCapsFolder)) return least;
  for (const auto& entry : fs::directory_iterator(run_folder / kCapsFolder)) {
    const int64_t cap = std::strtoll(entry.path().filename().c_str(), nullptr, 10);
    if (cap > 0) least = std::min(least, cap);
  }
  return least;
}

}  // namespace tarjuma
