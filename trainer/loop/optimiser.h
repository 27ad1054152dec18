#pragma once

#include <cstdint>

#include "trainer/loop/options.h"
#include "trainer/model/parameters.h"

namespace tarjuma {

// Adam and AdamW, on the flat buffers.
class Optimiser {
 public:
  Optimiser(const Parameters& parameters, OptimiserOptions options);

  // Applies the gradients, which are sums over `predictions`, and clears them. Returns their norm.
  Tensor apply(int64_t step, double learning_rate, const Tensor& predictions) const;
  NamedTensors state() const;

 private:
  const Parameters& parameters_;
  OptimiserOptions options_;
  Tensor first_moments_;
  Tensor second_moments_;
};

}  // namespace tarjuma
