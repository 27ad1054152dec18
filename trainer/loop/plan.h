#pragma once

#include <cstdint>
#include <vector>

#include "trainer/loop/job.h"

namespace tarjuma {

// What follows from the recipe and the data before any training.
struct Plan {
  // Checks all stages, so that none fails after days of training. Throws InputError.
  explicit Plan(const Job& job);

  // By stage. A model gains its decoder at the first stage that needs one, and keeps it.
  std::vector<ModelOptions> models;
  int64_t longest_sequence = 0;
};

}  // namespace tarjuma
