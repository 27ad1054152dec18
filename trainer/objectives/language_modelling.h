#pragma once

#include "datasets/sampling/options.h"
#include "trainer/model/transformer.h"

namespace tarjuma {

// MLM, TLM and CLM differ in their batches and in whether attention looks ahead.
// Both calls return the batch's summed Score, on the model's device.

// Also adds the gradient of the summed loss to the model's.
Tensor learn_batch(const Transformer& model, Objective objective, const DeviceBatch& batch,
                   const GradientsReady& on_gradients = {});
Tensor evaluate_batch(const Transformer& model, Objective objective, const DeviceBatch& batch);

}  // namespace tarjuma
