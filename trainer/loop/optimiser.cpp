#include "trainer/loop/optimiser.h"

#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <cmath>

#include "trainer/kernels/backend.h"

namespace tarjuma {

Optimiser::Optimiser(const Parameters& parameters, OptimiserOptions options, Device& device,
                     Communicator* ranks)
    : parameters_(parameters),
      options_(options),
      average_(options.average > 0 ? parameters.values().clone() : Tensor()) {
  if (options.kind == OptimiserKind::sgd) return;
  if (options.kind == OptimiserKind::muon) muon_.emplace(parameters, device, ranks);
  first_moments_ = parameters.values().new_zeros({parameters.length()});
  second_moments_ = parameters.values().new_zeros({parameters.length()});
}

Tensor Optimiser::apply(int64_t step, double learning_rate, const Tensor& predictions) {
  const OptimiserStep update{.weights = parameters_.values(),
                             .gradients = parameters_.gradients(),
                             .first_moments = first_moments_,
                             .second_moments = second_moments_,
                             .predictions = predictions,
                             .step = step,
                             .learning_rate = learning_rate,
                             .beta1 = options_.beta1,
                             .beta2 = options_.beta2,
                             .epsilon = options_.epsilon,
                             .weight_decay = options_.weight_decay,
                             .clip = options_.clip};
  Tensor norm = step_weights(update);
  parameters_.update_operands();
  if (average_.defined()) {
    // Early on the average is shorter, so that it forgets the first weights.
    const double span =
        std::min(static_cast<double>(options_.average), 1 + static_cast<double>(step - 1) / 10);
    average_.lerp_(parameters_.values(), 1 / span);
  }
  return norm;
}

Tensor Optimiser::step_weights(OptimiserStep update) {
  const Backend& backend = Backend::current();
  if (options_.kind == OptimiserKind::sgd) return backend.sgd(update);
  if (!muon_) return backend.adam(update);
  // Adam then sees no gradient for Muon's matrices, and only decays them.
  const auto [norm, divisor] = backend.clip(update);
  update.predictions = divisor.masked_fill(norm.isfinite().logical_not(), NAN);
  update.clip = 0;
  muon_->apply(update.learning_rate, update.predictions);
  backend.adam(update);
  return norm;
}

NamedTensors Optimiser::result() const {
  return parameters_.by_name(average_.defined() ? average_ : parameters_.values());
}

void Optimiser::with_result(const std::function<void()>& work) const {
  if (!average_.defined()) {
    work();
    return;
  }
  // Between updates the gradients are zero, so their buffer can hold the weights.
  const auto set = [&](const Tensor& weights) {
    parameters_.values().copy_(weights);
    parameters_.update_operands();
  };
  parameters_.gradients().copy_(parameters_.values());
  set(average_);
  const auto restore = c10::make_scope_exit([&] {
    set(parameters_.gradients());
    parameters_.gradients().zero_();
  });
  work();
}

NamedTensors Optimiser::state() const {
  NamedTensors state;
  const auto add = [&](const std::string& prefix, const Tensor& flat) {
    if (!flat.defined()) return;
    for (const auto& [name, view] : parameters_.by_name(flat)) state[prefix + name] = view;
  };
  add("first.", first_moments_);
  add("second.", second_moments_);
  if (muon_) {
    for (const auto& [name, momentum] : muon_->momenta()) {
      state["first." + name] = momentum;
      state.erase("second." + name);
    }
  }
  if (average_.defined()) add("latest.", parameters_.values());
  return state;
}

}  // namespace tarjuma
