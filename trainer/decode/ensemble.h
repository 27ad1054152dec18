#pragma once

#include <vector>

#include "trainer/model/decoding.h"

namespace tarjuma {

// Averages the probabilities of models that have the same vocabulary and languages.
class Ensemble : public Decodable {
 public:
  explicit Ensemble(std::vector<const Decodable*> models) : models_(std::move(models)) {}

  std::unique_ptr<Decoding> start(std::span<const Prompt> prompts,
                                  bool tracks_coverage) const override;

 private:
  std::vector<const Decodable*> models_;
};

}  // namespace tarjuma
