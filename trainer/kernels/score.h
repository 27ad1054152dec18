#pragma once

#include <cstdint>

namespace tarjuma {

// The columns of a row's score, and of their sum over rows.
enum Score : uint8_t { kLoss, kCorrect, kPredictions, kScoreColumns };

}  // namespace tarjuma
