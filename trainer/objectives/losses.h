#pragma once

#include "datasets/sampling/options.h"
#include "trainer/model/model.h"

// Objectives differ in their batches, and in the part of the model that reads them.
// Both calls return the batch's summed Score, on the model's device.
namespace tarjuma {

// Also adds the gradient of the summed loss to the model's. Only objectives with a source smooth
// their labels and learn tags, neither of which the score counts.
Tensor learn_batch(const Model& model, Objective objective, const DeviceBatch& batch,
                   double label_smoothing = 0, const GradientsReady& on_gradients = {});
Tensor evaluate_batch(const Model& model, Objective objective, const DeviceBatch& batch);

}  // namespace tarjuma
