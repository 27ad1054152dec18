#pragma once

#include "trainer/devices/device.h"
#include "trainer/model/options.h"

namespace tarjuma {

// Holds each of the device's kernels, and a replayed graph, against the CPU on a small batch with
// the model's head size. Throws Error, naming the kernel, at the first that differs.
void check_device(Device& device, const ModelOptions& model);

}  // namespace tarjuma
