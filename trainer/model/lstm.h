#pragma once

#include <vector>

#include "trainer/kernels/recurrent/lstm.h"
#include "trainer/model/model.h"

namespace tarjuma {

// Luong's translator, as OpenNMT has it: general attention and input feeding. It works in float32,
// and only on objectives with a source.
class Lstm : public Model {
 public:
  Lstm(ModelOptions options, Parameters& parameters);

  Tensor read(Objective objective, const DeviceBatch& batch, const Pass& pass) const override;
  const Affine& output() const override { return output_; }
  int64_t activations_per_token() const override;
  std::unique_ptr<Decoding> start(std::span<const Prompt> prompts,
                                  bool tracks_coverage) const override;

 private:
  class Stepping;
  struct Encoded {
    kernels::Attended attended;
    kernels::LstmStates last;
  };

  Encoded encode(const DeviceBatch& batch, const Pass& pass) const;
  std::vector<Lookup> target_lookups(const Tensor& tokens, const Tensor& languages) const;
  Dropout dropout_at(size_t site, const DeviceRows& rows, const Pass& pass) const;

  Parameter languages_;
  Parameter source_tokens_, target_tokens_;
  std::vector<std::vector<kernels::LstmLayer>> encoder_;  // By layer and direction.
  Parameter keys_values_;
  kernels::DecoderWeights decoder_;
  Affine output_;
  int64_t decoder_offset_;
  int64_t output_offset_;
};

}  // namespace tarjuma
