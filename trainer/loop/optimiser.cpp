#include "trainer/loop/optimiser.h"

#include "trainer/kernels/backend.h"

namespace tarjuma {

Optimiser::Optimiser(const Parameters& parameters, OptimiserOptions options)
    : parameters_(parameters),
      options_(options),
      first_moments_(parameters.values().new_zeros({parameters.length()})),
      second_moments_(parameters.values().new_zeros({parameters.length()})) {}

Tensor Optimiser::apply(int64_t step, double learning_rate, const Tensor& predictions) const {
  Tensor norm = Backend::current().adam({.weights = parameters_.values(),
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
                                         .clip = options_.clip});
  parameters_.update_operands();
  return norm;
}

NamedTensors Optimiser::state() const {
  NamedTensors state;
  for (const auto& [name, view] : parameters_.by_name(first_moments_))
    state["first." + name] = view;
  for (const auto& [name, view] : parameters_.by_name(second_moments_))
    state["second." + name] = view;
  return state;
}

}  // namespace tarjuma
