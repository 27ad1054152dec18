#include "trainer/objectives/language_modelling.h"

#include <c10/core/GradMode.h>

#include "trainer/kernels/operations.h"

namespace tarjuma {
namespace {

Tensor score(const Transformer& model, Objective objective, const Batch& batch, Pass pass) {
  const c10::AutoGradMode gradients(pass.training);
  pass.causal = objective == Objective::clm;
  const DeviceBatch on_device(batch, model.output().weight.value.device());
  return kernels::predict(model.encode(on_device, pass), model.output(), on_device.targets);
}

}  // namespace

Tensor learn_batch(const Transformer& model, Objective objective, const Batch& batch,
                   const GradientsReady& on_gradients) {
  return score(model, objective, batch, {.training = true, .on_gradients = on_gradients});
}

Tensor evaluate_batch(const Transformer& model, Objective objective, const Batch& batch) {
  return score(model, objective, batch, {});
}

}  // namespace tarjuma
