#pragma once

#include <span>

#include "trainer/score/segment.h"

// The translation edit rate, with the search limits of Tercom and sacreBLEU.
namespace tarjuma {

Statistics ter_statistics(const Segment& words);
double ter(std::span<const double> sums);

}  // namespace tarjuma
