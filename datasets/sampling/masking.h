#pragma once

#include <vector>

#include "datasets/sampling/batch.h"
#include "datasets/sampling/options.h"
#include "datasets/shards/prepared_data.h"

namespace tarjuma {

// Chooses what a sequence predicts, and hides it from the model. In denoising, noises the source.
class Masker {
 public:
  // Favours rare pieces. Of those chosen, 80% become <mask>, 10% a random piece, and 10% stay.
  static Masker for_training(const PreparedData& data, MaskingOptions options,
                             NoiseOptions noise = {});
  // Chooses 15% evenly and masks them all, so that perplexity means the same in every recipe.
  static Masker for_validation(const PreparedData& data);

  void apply(Objective objective, Sequence& sequence, Random& random) const;

 private:
  Masker(const PreparedData& data, MaskingOptions options, NoiseOptions noise, bool always_mask);

  std::vector<int32_t> choose(const std::vector<Token>& tokens, Random& random) const;

  double rate_;
  NoiseOptions noise_;
  bool always_mask_;
  Token mask_;
  std::vector<double> weights_;  // By piece. Zero for special pieces.
};

}  // namespace tarjuma
