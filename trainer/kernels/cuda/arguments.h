#pragma once

#include "trainer/kernels/cuda/packs.h"
#include "trainer/kernels/types.h"

// Tensors as kernels take them. One that is undefined has no data.
namespace tarjuma::gpu {

inline Matrix matrix(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  const bool is_bfloat16 = tensor.scalar_type() == at::kBFloat16;
  TORCH_CHECK(tensor.is_contiguous() && (is_bfloat16 || tensor.scalar_type() == at::kFloat),
              "kernels need contiguous float32 or bfloat16 tensors");
  return {tensor.data_ptr(), tensor.size(0), static_cast<int>(tensor.size(1)), is_bfloat16};
}

inline float* floats(const Tensor& tensor) { return tensor.data_ptr<float>(); }

inline const int32_t* integers(const Tensor& tensor) {
  return tensor.defined() ? tensor.data_ptr<int32_t>() : nullptr;
}

inline Masks masks_of(const Dropout& dropout) {
  if (dropout.rate == 0) return {};
  return {integers(dropout.keys), dropout.site, dropout_hash::threshold(dropout.rate),
          1 / (1 - dropout.rate)};
}

}  // namespace tarjuma::gpu
