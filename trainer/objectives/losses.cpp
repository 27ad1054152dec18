#include "trainer/objectives/losses.h"

#include <c10/core/GradMode.h>

#include "trainer/kernels/operations.h"

namespace tarjuma {

Tensor learn_batch(const Model& model, Objective objective, const DeviceBatch& batch,
                   double label_smoothing, const GradientsReady& on_gradients) {
  const c10::AutoGradMode gradients(true);
  const Tensor states =
      model.read(objective, batch, {.training = true, .on_gradients = on_gradients});
  if (!has_source(objective)) return kernels::predict(states, model.output(), {batch.targets});
  return kernels::predict(model.factors().learn_tags(states, batch), model.output(),
                          {batch.targets, static_cast<float>(label_smoothing)});
}

Tensor evaluate_batch(const Model& model, Objective objective, const DeviceBatch& batch) {
  const c10::NoGradGuard no_gradients;
  return kernels::predict(model.read(objective, batch, {}), model.output(), {batch.targets});
}

}  // namespace tarjuma
