#pragma once

#include <optional>

#include "trainer/loop/checkpoints.h"
#include "trainer/loop/job.h"

namespace tarjuma {

// Trains each stage from the result of the one before, writes the last result to model/, and tests
// it. If a stop is requested, all ranks save and throw Stopped.
void train(const Job& job, const std::optional<Checkpoint>& resume_from);

}  // namespace tarjuma
