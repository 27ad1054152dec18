#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "trainer/loop/muon.h"
#include "trainer/loop/options.h"
#include "trainer/model/parameters.h"

namespace tarjuma {

// Adam, AdamW, SGD and Muon, on the flat buffers, and the moving average of the weights.
class Optimiser {
 public:
  // Muon's work is shared between `ranks`, if there are any.
  Optimiser(const Parameters& parameters, OptimiserOptions options, Device& device,
            Communicator* ranks = nullptr);

  // Applies the gradients, which are sums over `predictions`, and clears them. Returns their norm.
  Tensor apply(int64_t step, double learning_rate, const Tensor& predictions);

  // The weights that a model folder gets: the average, if one is kept.
  NamedTensors result() const;
  // Runs `work` while the parameters hold those weights.
  void with_result(const std::function<void()>& work) const;
  // All else that resuming needs.
  NamedTensors state() const;

 private:
  Tensor step_weights(OptimiserStep update);

  const Parameters& parameters_;
  OptimiserOptions options_;
  Tensor first_moments_;
  Tensor second_moments_;
  Tensor average_;
  std::optional<Muon> muon_;
};

}  // namespace tarjuma
