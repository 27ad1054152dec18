#pragma once

#include <cstdint>
#include <memory>

#include "trainer/model/decoding.h"
#include "trainer/model/stack.h"

namespace tarjuma {

// An encoder and perhaps a decoder, with one token table for both and for the output.
class Transformer : public Decodable {
 public:
  // Declares its parameters, and leaves it to the caller to allocate them.
  Transformer(ModelOptions options, Parameters& parameters);

  // These return the last layer's states at the predicted rows.
  Tensor fill_in(const DeviceBatch& batch, const Pass& pass) const;
  // Each row sees those before it. This is the decoder's work, if there is one.
  Tensor continue_text(const DeviceBatch& batch, const Pass& pass) const;
  Tensor translate(const DeviceBatch& batch, const Pass& pass) const;
  const Affine& output() const { return output_; }

  std::unique_ptr<Decoding> start(std::span<const Prompt> prompts,
                                  bool tracks_coverage) const override;

  const ModelOptions& options() const { return options_; }
  // How many values a training pass holds for each token, at its peak.
  int64_t activations_per_token() const;

 private:
  class CachedDecoding;

  Context within(const DeviceRows& rows, int64_t longest, bool causal) const;
  Tensor encode_source(const DeviceBatch& batch, const Pass& pass) const;

  ModelOptions options_;
  SharedTables tables_;
  Stack encoder_;
  std::unique_ptr<Stack> decoder_;
  Affine output_;
};

}  // namespace tarjuma
