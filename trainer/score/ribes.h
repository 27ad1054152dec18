#pragma once

#include <span>

#include "trainer/score/segment.h"

// RIBES (Isozaki et al., 2010), times 100. A line whose references are all empty is left out.
namespace tarjuma {

Statistics ribes_statistics(const Segment& words);
double ribes(std::span<const double> sums);

}  // namespace tarjuma
