#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "datasets/factors/options.h"

namespace tarjuma {

// With n pieces, a log probability is divided by (n + 1)^alpha, or by ((n + 6) / 6)^alpha.
enum class LengthPenalty : uint8_t { xlm, gnmt };
constexpr std::array<std::string_view, 2> kLengthPenaltyNames{"xlm", "gnmt"};

constexpr int kWidestBeam = 1000;
constexpr int kMostMbrCandidates = 256;

struct SearchOptions {
  int64_t beam = 4;
  LengthPenalty length_penalty = LengthPenalty::xlm;
  double alpha = 1;
  double coverage_penalty = 0;  // GNMT's beta.
  double temperature = 0;       // If positive, each piece is drawn, and there is no beam.
  int64_t mbr = 0;  // If positive, the candidates among which the one most like the rest is chosen.
  Spacing spacing = Spacing::natural;
};

}  // namespace tarjuma
