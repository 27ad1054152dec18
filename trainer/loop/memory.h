#pragma once

#include <cstdint>

namespace tarjuma {

// What one rank needs, in bytes.
struct MemoryNeeds {
  int64_t fixed = 0;  // Whatever the micro-batch: program, weights, optimiser, logits and caches.
  int64_t per_token = 0;
};

struct ModelSize {
  int64_t parameters;
  int64_t activations_per_token;
  int64_t vocabulary;
};

MemoryNeeds estimate_memory(ModelSize model);

// What this node can still give: the least of its free memory and its control groups' limits.
int64_t available_memory();

// The tokens in a micro-batch: no more than speed needs, and never more than fit in `limit`.
// Throws InputError, with what is needed, if the longest sequence does not fit.
int64_t choose_micro_batch(MemoryNeeds needs, int64_t limit, int64_t longest_sequence, int threads);

}  // namespace tarjuma
