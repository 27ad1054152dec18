#include "trainer/model/device_batch.h"

#include <ATen/ops/empty.h>

#include <algorithm>

namespace tarjuma {
namespace {

// Calls `visit` with each array of the batch, and the tensor that holds it on the device.
void for_each_array(const Batch& batch, auto& sent, const auto& visit) {
  const auto visit_rows = [&](const PackedRows& rows, auto& tensors) {
    visit(rows.tokens, tensors.tokens);
    visit(rows.positions, tensors.positions);
    visit(rows.languages, tensors.languages);
    visit(rows.dropout_keys, tensors.dropout_keys);
    visit(rows.offsets, tensors.offsets);
    visit(rows.factors, tensors.factors);
  };
  visit_rows(batch, sent);
  visit_rows(batch.source, sent.source);
  visit(batch.predicted, sent.predicted);
  visit(batch.predicted_offsets, sent.predicted_offsets);
  visit(batch.targets, sent.targets);
}

// LibTorch holds a pinned block back until the copy from it has finished.
Tensor new_staging(int64_t length, at::Device place) {
  return at::empty({length}, at::TensorOptions(at::kInt).pinned_memory(!place.is_cpu()));
}

}  // namespace

Tensor send(std::span<const int32_t> values, at::Device place) {
  const Tensor staged = new_staging(std::ssize(values), place);
  std::ranges::copy(values, staged.data_ptr<int32_t>());
  return staged.to(place, at::kInt, /*non_blocking=*/true);
}

DeviceBatch::DeviceBatch(const Batch& batch, at::Device device) : longest(batch.longest()) {
  host_offsets = batch.offsets;
  source.host_offsets = batch.source.offsets;
  int64_t length = 0;
  for_each_array(batch, *this,
                 [&](const auto& array, const Tensor& /*tensor*/) { length += std::ssize(array); });
  joined_ = at::empty({length}, at::TensorOptions(device).dtype(at::kInt));
  int64_t start = 0;
  for_each_array(batch, *this, [&](const auto& array, Tensor& tensor) {
    tensor = joined_.narrow(0, start, std::ssize(array));
    start += std::ssize(array);
  });
  refill(batch);
}

void DeviceBatch::refill(const Batch& batch) const {
  const Tensor staged = new_staging(joined_.numel(), joined_.device());
  auto* next = staged.data_ptr<int32_t>();
  for_each_array(batch, *this, [&](const auto& array, const Tensor& tensor) {
    TORCH_CHECK(std::ssize(array) == tensor.numel(), "the batch has another shape");
    next = std::ranges::copy(array, next).out;
  });
  joined_.copy_(staged, /*non_blocking=*/true);
}

}  // namespace tarjuma
