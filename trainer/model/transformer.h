#pragma once

#include <cstdint>
#include <memory>

#include "trainer/model/stack.h"

namespace tarjuma {

// An encoder and perhaps a decoder, with one token table for both and for the output.
class Transformer : public Model {
 public:
  Transformer(ModelOptions options, Parameters& parameters);

  Tensor read(Objective objective, const DeviceBatch& batch, const Pass& pass) const override;
  const Affine& output() const override { return output_; }
  int64_t activations_per_token() const override;
  std::unique_ptr<Decoding> start(std::span<const Prompt> prompts,
                                  bool tracks_coverage) const override;

 private:
  class CachedDecoding;

  Tensor fill_in(const DeviceBatch& batch, const Pass& pass) const;
  // Each row sees those before it. This is the decoder's work, if there is one.
  Tensor continue_text(const DeviceBatch& batch, const Pass& pass) const;
  Tensor translate(const DeviceBatch& batch, const Pass& pass) const;
  Tensor encode_source(const DeviceBatch& batch, const Pass& pass) const;

  Tensor run_encoder(const DeviceRows& rows, const Context& context, const Pass& pass) const;
  Tensor run_decoder(const DeviceRows& rows, const Context& context, const Pass& pass) const;
  Context within(const DeviceRows& rows, bool causal) const;

  SharedTables tables_;
  Stack encoder_;
  std::unique_ptr<Stack> decoder_;
  Affine output_;
};

}  // namespace tarjuma
