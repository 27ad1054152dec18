#pragma once

#include <gtest/gtest.h>

#include "datasets/sampling/options.h"
#include "tests/helpers/devices.h"
#include "trainer/kernels/types.h"
#include "trainer/model/device_batch.h"
#include "trainer/model/options.h"
#include "trainer/model/parameters.h"

// The model in plain ATen and float64, with its autograd: what the fused kernels are held against.
namespace tarjuma::tests::reference {

// A float64 copy on the host that wants a gradient.
Tensor leaf(const Tensor& tensor);

Tensor dropout(const Tensor& x, const Dropout& dropout);
Tensor attention(const Tensor& queries, const Tensor& keys_values, const AttentionLayout& layout,
                 const Dropout& dropout);
Tensor summed_cross_entropy(const Tensor& logits, const Tensor& targets, double smoothing = 0);

// The logits of the predicted rows, with every row computed in every layer. `states` gets the last.
Tensor transformer_logits(const NamedTensors& weights, const ModelOptions& options,
                          const DeviceBatch& batch, Objective objective, Tensor* states = nullptr);
// A sentence and a step at a time, with Luong's formulas as they are written.
Tensor lstm_logits(const NamedTensors& weights, const ModelOptions& options,
                   const DeviceBatch& batch, Tensor* states);
Tensor tag_loss(const NamedTensors& weights, const DeviceRows& rows, const Tensor& states);

// Whether the largest difference is within `tolerance` of the largest value, or of 1.
testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected,
                                  double tolerance = precision_of_device());

}  // namespace tarjuma::tests::reference
