#pragma once

#include <span>

#include "trainer/score/segment.h"

// The metrics that count shared n-grams. Scores run from 0 to 100.
namespace tarjuma {

Statistics bleu_statistics(const Segment& words);
double bleu(std::span<const double> sums);

// With `words`, chrF++.
Statistics chrf_statistics(const Segment& characters, const Segment* words = nullptr);
double chrf(std::span<const double> sums);

// Means over word 1-grams to 4-grams, against the reference that gives the best F.
Statistics overlap_statistics(const Segment& words);
double overlap_precision(std::span<const double> sums);
double overlap_recall(std::span<const double> sums);
double overlap_f(std::span<const double> sums);

}  // namespace tarjuma
