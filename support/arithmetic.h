#pragma once

#include <cstdint>

namespace tarjuma {

// How many parts of this size are needed to hold `total`.
constexpr int64_t divide_up(int64_t total, int64_t part) { return (total + part - 1) / part; }

}  // namespace tarjuma
