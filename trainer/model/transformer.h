#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "trainer/model/device_batch.h"
#include "trainer/model/options.h"
#include "trainer/model/parameters.h"

namespace tarjuma {

// Told, during the backward pass, that the gradients from an offset to the end are complete.
using GradientsReady = std::function<void(int64_t offset)>;

struct Pass {
  bool training = false;  // Dropout is on.
  bool causal = false;
  GradientsReady on_gradients;
};

// XLM's encoder: summed embeddings, post-norm layers with GELU, and an output tied to the tokens.
class Transformer {
 public:
  // Declares its parameters, and leaves it to the caller to allocate them.
  Transformer(ModelOptions options, Parameters& parameters);

  // The last layer's states at the predicted rows.
  Tensor encode(const DeviceBatch& batch, const Pass& pass) const;
  const Affine& output() const { return output_; }

  const ModelOptions& options() const { return options_; }
  // How many values a training pass holds for each token, at its peak.
  int64_t activations_per_token() const;

 private:
  struct Layer {
    int64_t offset;  // Of its first parameter.
    Affine query, key_value, attention_out, attention_norm;
    Affine expand, contract, feed_forward_norm;
  };

  Tensor apply_layer(size_t index, const Tensor& states, const DeviceBatch& batch,
                     const Pass& pass) const;

  ModelOptions options_;
  Parameter tokens_;
  Parameter positions_;
  Parameter languages_;
  Affine embedding_norm_;
  std::vector<Layer> layers_;
  Affine output_;
};

}  // namespace tarjuma
