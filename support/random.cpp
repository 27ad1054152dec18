#include "support/random.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "support/checksum.h"

namespace tarjuma {

Key Key::with(std::string_view name) const { return with(hash_bytes(name)); }

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

size_t Random::choose(std::span<const double> weights) {
  double rest = uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
  size_t chosen = 0;
  for (size_t i = 0; i < weights.size() && rest > 0; ++i) {
    if (weights[i] > 0) chosen = i;
    rest -= weights[i];
  }
  return chosen;
}

// A Feistel network shuffles the next power of four; it is applied until the result is in range.
int64_t permute(int64_t index, int64_t size, Key key) {
  constexpr uint64_t kRounds = 8;
  const auto limit = static_cast<uint64_t>(size);
  const auto half = (std::bit_width(limit) + 1) / 2;
  const uint64_t mask = (uint64_t{1} << half) - 1;
  auto value = static_cast<uint64_t>(index);
  do {
    for (uint64_t round = 0; round < kRounds; ++round) {
      const uint64_t right = value & mask;
      const uint64_t left = (value >> half) ^ (key.with(right * kRounds + round).bits() & mask);
      value = (right << half) | left;
    }
  } while (value >= limit);
  return static_cast<int64_t>(value);
}

}  // namespace tarjuma
