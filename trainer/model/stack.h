#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "trainer/kernels/operations.h"
#include "trainer/model/model.h"

namespace tarjuma {

// What the layers attend to. A whole batch and one step of decoding differ only in this.
struct Context {
  std::function<Tensor(size_t layer, const Tensor& queries, const Tensor& keys_values,
                       const Dropout& dropout)>
      attend_to_own;
  // If empty, the layers skip this attention.
  std::function<Tensor(size_t layer, const Tensor& queries, const Dropout& dropout)>
      attend_to_source;
  // If defined, the last layer computes only these rows, and uses the rest as keys and values.
  Tensor wanted_rows;
};

// The tables that the encoder and the decoder share.
struct SharedTables {
  Parameter tokens;
  Parameter languages;
};

enum class Side : uint8_t { encoder, decoder };

// An encoder or a decoder: summed embeddings, and then layers with GELU.
//
// Each block's output is added to a residual and normalised for the next block. Post-norm takes
// the normalised rows as the next residual, and pre-norm takes the sum.
class Stack {
 public:
  Stack(Side side, ModelOptions options, SharedTables tables, Parameters& parameters);

  // The embeddings of tokens, positions and languages, to which factors may be added.
  std::vector<Lookup> lookups_for(const DeviceRows& rows) const;
  Tensor run(const std::vector<Lookup>& lookups, const Tensor& dropout_keys, const Context& context,
             const Pass& pass) const;
  // The keys and values that one of the decoder's layers makes of the encoder's output.
  Tensor source_keys_values(size_t layer, const Tensor& encoded) const;

 private:
  struct Attention {
    Affine query, key_value, out, norm;
  };
  struct Layer {
    int64_t offset;  // Of its first parameter.
    Attention own, source;
    Affine expand, contract, feed_forward_norm;
  };

  kernels::Normed embed(const std::vector<Lookup>& lookups, const Tensor& dropout_keys,
                        const Pass& pass) const;
  kernels::Normed apply_layer(size_t index, kernels::Normed states, Tensor dropout_keys,
                              const Context& context, const Pass& pass) const;
  kernels::Normed add_norm(const Tensor& x, const Tensor& residual, const Dropout& dropout,
                           const Affine& norm) const;

  ModelOptions options_;
  SharedTables tables_;
  Parameter positions_;
  Affine embedding_norm_;
  std::vector<Layer> layers_;
};

}  // namespace tarjuma
