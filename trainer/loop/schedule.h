#pragma once

#include <cstdint>

#include "trainer/loop/options.h"

namespace tarjuma {

// For update `step`, counted from 1, which starts with the part `spent` of the budget gone.
double learning_rate_at(const ScheduleOptions& schedule, int64_t step, double spent);

}  // namespace tarjuma
