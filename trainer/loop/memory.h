#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>

#include "trainer/devices/device.h"

namespace tarjuma {

struct ModelSize {
  int64_t parameters;
  int64_t activations_per_token;
  int64_t vocabulary;
  int64_t parts = 1;        // That share a batch's tokens. Each needs its own to be fast.
  int64_t extra_bytes = 0;  // For each parameter: an average or gradients to send, or no moments.
};

// The tokens in a micro-batch: no more than speed needs, and never more than fit. Validation needs
// less than training. Throws InputError, with what is needed, if the longest sequence does not fit.
int64_t choose_micro_batch(ModelSize model, const DeviceTraits& device, int64_t longest_sequence);

// A search's cache holds at most half of what training does for a token.
constexpr int64_t decoding_tokens(int64_t micro_batch_tokens) { return 2 * micro_batch_tokens; }

bool is_out_of_memory(const std::exception& error);

// When a rank has run out of memory and must stop, it leaves a smaller micro-batch for the next
// start.
void cap_micro_batch(const std::filesystem::path& run_folder, int64_t tokens);
int64_t micro_batch_cap(const std::filesystem::path& run_folder);

}  // namespace tarjuma
