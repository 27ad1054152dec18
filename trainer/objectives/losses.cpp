#include "trainer/objectives/losses.h"

#include <c10/core/GradMode.h>

namespace tarjuma {
namespace {

Tensor read(const Transformer& model, Objective objective, const DeviceBatch& batch,
            const Pass& pass) {
  if (has_source(objective)) return model.translate(batch, pass);
  return objective == Objective::clm ? model.continue_text(batch, pass)
                                     : model.fill_in(batch, pass);
}

}  // namespace

Tensor learn_batch(const Transformer& model, Objective objective, const DeviceBatch& batch,
                   double label_smoothing, const GradientsReady& on_gradients) {
  const c10::AutoGradMode gradients(true);
  return kernels::predict(
      read(model, objective, batch, {.training = true, .on_gradients = on_gradients}),
      model.output(),
      {batch.targets, has_source(objective) ? static_cast<float>(label_smoothing) : 0});
}

Tensor evaluate_batch(const Transformer& model, Objective objective, const DeviceBatch& batch) {
  const c10::NoGradGuard no_gradients;
  return kernels::predict(read(model, objective, batch, {}), model.output(), {batch.targets});
}

}  // namespace tarjuma
