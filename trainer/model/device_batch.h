#pragma once

#include "datasets/sampling/batch.h"
#include "trainer/kernels/types.h"

namespace tarjuma {

// A Batch as int32 tensors on the model's device, sent in one copy.
struct DeviceBatch {
  DeviceBatch(const Batch& batch, at::Device device);

  Tensor tokens;
  Tensor positions;
  Tensor languages;
  Tensor dropout_keys;
  Tensor offsets;
  Tensor predicted;
  Tensor predicted_offsets;
  Tensor targets;
};

}  // namespace tarjuma
