#pragma once

#include <span>
#include <vector>

#include "trainer/model/decoding.h"
#include "trainer/model/device_batch.h"
#include "trainer/model/options.h"
#include "trainer/model/parameters.h"

namespace tarjuma {

// True factors, for any model. Without them, it has no parameters and does nothing.
//
// The encoder reads each piece's stem, tag and part. The decoder predicts a piece's tag from the
// state that has read that piece, and reads the tag with the next one.
class FactorTables {
 public:
  FactorTables(const ModelOptions& options, Parameters& parameters);

  bool empty() const { return is_factored_.empty(); }

  // These add to `lookups`.
  void add_for_encoder(const DeviceRows& rows, std::vector<Lookup>& lookups) const;
  void add_for_decoder(const DeviceRows& rows, std::vector<Lookup>& lookups) const;
  // Returns the decoder's states, which now learn to predict the tags too.
  Tensor learn_tags(const Tensor& states, const DeviceRows& rows) const;

  // Chooses each piece's likeliest tag during a search. The beam has no part in that.
  class Tagging {
   public:
    Tagging(const FactorTables& tables, std::span<const Prompt> prompts);

    // Before a step, and after it.
    void add_lookup(const Tensor& parents, std::vector<Lookup>& lookups);
    void choose(const Tensor& states);

   private:
    const FactorTables& tables_;
    Tensor is_factored_;  // By row.
    Tensor tags_;
    bool has_piece_ = false;  // The first step reads only </s>.
  };

 private:
  std::vector<int32_t> is_factored_;  // By language.
  std::vector<Parameter> source_;     // By factor.
  Parameter target_tags_;
  Affine tag_output_;
};

}  // namespace tarjuma
