#include "trainer/model/device_batch.h"

#include <ATen/ops/tensor.h>

#include <array>
#include <utility>

namespace tarjuma {

DeviceBatch::DeviceBatch(const Batch& batch, at::Device device) {
  const std::array arrays{std::pair{&batch.tokens, &tokens},
                          std::pair{&batch.positions, &positions},
                          std::pair{&batch.languages, &languages},
                          std::pair{&batch.dropout_keys, &dropout_keys},
                          std::pair{&batch.offsets, &offsets},
                          std::pair{&batch.predicted, &predicted},
                          std::pair{&batch.predicted_offsets, &predicted_offsets},
                          std::pair{&batch.targets, &targets}};
  std::vector<int32_t> joined;
  for (const auto& [values, tensor] : arrays)
    joined.insert(joined.end(), values->begin(), values->end());
  const Tensor sent = at::tensor(joined, at::kInt).to(device);
  int64_t start = 0;
  for (const auto& [values, tensor] : arrays) {
    *tensor = sent.narrow(0, start, std::ssize(*values));
    start += std::ssize(*values);
  }
}

}  // namespace tarjuma
