#include "trainer/objectives/language_modelling.h"

#include <c10/core/GradMode.h>

#include "trainer/kernels/operations.h"

namespace tarjuma {
namespace {

Tensor score(const Transformer& model, Objective objective, const DeviceBatch& batch, Pass pass) {
  const c10::AutoGradMode gradients(pass.training);
  pass.causal = objective == Objective::clm;
  return kernels::predict(model.encode(batch, pass), model.output(), batch.targets);
}

}  // namespace

Tensor learn_batch(const Transformer& model, Objective objective, const DeviceBatch& batch,
                   const GradientsReady& on_gradients) {
  return score(model, objective, batch, {.training = true, .on_gradients = on_gradients});
}

Tensor evaluate_batch(const Transformer& model, Objective objective, const DeviceBatch& batch) {
  return score(model, objective, batch, {});
}

}  // namespace tarjuma
