#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace tarjuma {

using PairLengths = std::array<int32_t, 2>;

// Callers give no more at a time, which bounds their memory.
constexpr int64_t kMostPairsCompared = 1 << 20;

// From pair `begin` up to `end`, the first side's line i goes with the second's line i + shift.
struct Drift {
  int64_t begin;
  int64_t end;
  int64_t shift;
};

// A long sentence has a long translation, so where lengths agree only under a shift, the files are
// out of step. It finds shifts of up to 20 lines that last for some 100 lines or more.
std::vector<Drift> find_drifts(std::span<const PairLengths> pairs);

}  // namespace tarjuma
