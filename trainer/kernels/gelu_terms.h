#pragma once

#include <numbers>

// The normal distribution's tail as t (a4 + t (a3 + ...)) exp(-x^2 / 2), with t = 1 / (1 + kScale
// |x|): formula 7.1.26 of Abramowitz and Stegun, good to 1e-7. GELU's derivative needs the same
// exponential.
namespace tarjuma::gelu_terms {

constexpr float kScale = 0.3275911F / std::numbers::sqrt2_v<float>;
constexpr float kPeakDensity = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;

constexpr float kA0 = 1.061405429F / 2;
constexpr float kA1 = -1.453152027F / 2;
constexpr float kA2 = 1.421413741F / 2;
constexpr float kA3 = -0.284496736F / 2;
constexpr float kA4 = 0.254829592F / 2;

}  // namespace tarjuma::gelu_terms
