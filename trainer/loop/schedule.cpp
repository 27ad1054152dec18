#include "trainer/loop/schedule.h"

#include <algorithm>
#include <cmath>

namespace tarjuma {

double learning_rate_at(const ScheduleOptions& schedule, int64_t step, double spent) {
  const double warmed =
      static_cast<double>(step) / static_cast<double>(std::max<int64_t>(schedule.warmup, 1));
  double factor = std::min(warmed, 1.0);
  if (schedule.kind == Schedule::inverse_sqrt) factor = std::min(factor, 1 / std::sqrt(warmed));
  if (schedule.kind == Schedule::warmup_decay)
    factor = std::min(factor, (1 - spent) / schedule.decay);
  return schedule.learning_rate * std::max(factor, 0.0);
}

}  // namespace tarjuma
