#pragma once

#include <cstdint>
#include <optional>

#include "trainer/loop/checkpoints.h"
#include "trainer/loop/job.h"

namespace tarjuma {

enum class Outcome : uint8_t { finished, stopped };

// Trains each stage from the result of the one before, and writes the last result to model/.
Outcome train(const Job& job, const std::optional<Checkpoint>& resume_from);

}  // namespace tarjuma
