#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "trainer/decode/translator.h"
#include "trainer/model/network.h"

namespace tarjuma {

// A transformer without factors, seen as other tools lay it out.
class ExportedModel {
 public:
  // Throws InputError, with the reason, for any other model.
  explicit ExportedModel(const std::filesystem::path& given);

  const std::filesystem::path& folder() const { return folder_; }
  const ModelOptions& options() const { return network_.model.options(); }
  const Vocabulary& vocabulary() const { return vocabulary_; }
  const Tensor& operator[](const std::string& name) const { return weights_.at(name); }

  // Other tools have no language embedding. It is the same at every position, so it is added there.
  Tensor positions_for(const std::string& stack, const std::string& language) const;
  // The pieces that a search must not write.
  std::vector<Token> banned_pieces() const;

  // Our norms are named for the block that they follow. Other tools name a pre-norm stack's for the
  // block that they precede.
  struct Layer {
    std::string prefix;  // Such as "decoder.0."
    std::string own_norm, source_norm, feed_forward_norm;
  };
  std::vector<Layer> layers_of(const std::string& stack) const;
  // The one norm that belongs to no block: the last with pre-norm, and otherwise the first.
  std::string outer_norm(const std::string& stack) const;

 private:
  std::filesystem::path folder_;
  Network network_;
  Vocabulary vocabulary_;
  NamedTensors weights_;
};

// Each writes the weights, their settings and example.py. They throw InputError if the format has
// no class for this model.
void export_encoder(const ExportedModel& model, const std::filesystem::path& out);
void export_to_transformers(const ExportedModel& model, const Direction& direction,
                            const std::filesystem::path& out);
void export_to_ctranslate2(const ExportedModel& model, const Direction& direction,
                           const std::filesystem::path& out);

}  // namespace tarjuma
