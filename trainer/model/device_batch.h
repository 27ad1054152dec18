#pragma once

#include "datasets/sampling/batch.h"
#include "trainer/kernels/types.h"

namespace tarjuma {

struct DeviceRows {
  Tensor tokens;
  Tensor positions;
  Tensor languages;
  Tensor dropout_keys;
  Tensor offsets;
  Tensor factors;
  std::vector<int32_t> host_offsets;  // As they were before any refill.
};

Tensor send(std::span<const int32_t> values, at::Device place);

// A Batch as int32 tensors on the model's device. It is sent in one copy, which the host does not
// wait for.
class DeviceBatch : public DeviceRows {
 public:
  DeviceBatch(const Batch& batch, at::Device device);

  // Sends another batch of the same shape to the same memory.
  void refill(const Batch& batch) const;

  Tensor predicted;
  Tensor predicted_offsets;
  Tensor targets;
  DeviceRows source;
  int64_t longest;

 private:
  Tensor joined_;
};

}  // namespace tarjuma
