#include "trainer/model/device_batch.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <array>
#include <utility>

namespace tarjuma {
namespace {

constexpr std::array kArrays{std::pair{&Batch::tokens, &DeviceBatch::tokens},
                             std::pair{&Batch::positions, &DeviceBatch::positions},
                             std::pair{&Batch::languages, &DeviceBatch::languages},
                             std::pair{&Batch::dropout_keys, &DeviceBatch::dropout_keys},
                             std::pair{&Batch::offsets, &DeviceBatch::offsets},
                             std::pair{&Batch::predicted, &DeviceBatch::predicted},
                             std::pair{&Batch::predicted_offsets, &DeviceBatch::predicted_offsets},
                             std::pair{&Batch::targets, &DeviceBatch::targets}};

}  // namespace

DeviceBatch::DeviceBatch(const Batch& batch, at::Device device) : longest(batch.longest()) {
  int64_t length = 0;
  for (const auto& [array, tensor] : kArrays) length += std::ssize(batch.*array);
  joined_ = at::empty({length}, at::TensorOptions(device).dtype(at::kInt));
  int64_t start = 0;
  for (const auto& [array, tensor] : kArrays) {
    this->*tensor = joined_.narrow(0, start, std::ssize(batch.*array));
    start += std::ssize(batch.*array);
  }
  refill(batch);
}

void DeviceBatch::refill(const Batch& batch) const {
  // LibTorch holds a pinned block back until the copy from it has finished.
  const Tensor staged =
      at::empty(joined_.sizes(), at::TensorOptions(at::kInt).pinned_memory(!joined_.is_cpu()));
  auto* next = staged.data_ptr<int32_t>();
  for (const auto& [array, tensor] : kArrays) {
    TORCH_CHECK(std::ssize(batch.*array) == (this->*tensor).numel(), "the batch has another shape");
    next = std::ranges::copy(batch.*array, next).out;
  }
  joined_.copy_(staged, /*non_blocking=*/true);
}

}  // namespace tarjuma
