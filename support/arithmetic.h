#pragma once

#include <cstdint>

namespace tarjuma {

// How many parts of this size are needed to hold `total`.
constexpr int64_t divide_up(int64_t total, int64_t part) { return (total + part - 1) / part; }

// One rank's even part of things that are numbered from 0.
struct RankShare {
  int rank = 0;
  int ranks = 1;

  // Rounding up gives rank 0 work whenever there is any.
  constexpr int64_t begin(int64_t count) const { return divide_up(count * rank, ranks); }
  constexpr int64_t end(int64_t count) const { return divide_up(count * (rank + 1), ranks); }
};

}  // namespace tarjuma
