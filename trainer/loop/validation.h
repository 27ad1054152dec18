#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "comm/communicator.h"
#include "datasets/sampling/masking.h"
#include "datasets/sampling/source.h"

namespace tarjuma {

class Transformer;

struct ValidationScore {
  Objective objective;
  std::string language;  // Or a pair, for TLM.
  double perplexity;
  double accuracy;  // Per cent.
  // At the same places, of a model that knows only each language's piece counts, plus one.
  double unigram_perplexity;
};

double mean_perplexity(std::span<const ValidationScore> scores);

// Scores a stage's objectives on the valid sets. Ranks share the work, and the masks never change.
class Validator {
 public:
  Validator(const PreparedData& data, const SamplingOptions& options, int64_t positions);

  std::vector<ValidationScore> evaluate(const Transformer& model, Communicator& communicator,
                                        int64_t micro_batch_tokens);

 private:
  Sequence read(const Source& source, int64_t example, Objective objective);
  double unigram_loss(const Batch& batch) const;

  std::vector<Objective> objectives_;
  int64_t positions_;
  std::vector<Source> sources_;
  Masker masker_;
  ShardCache cache_;
  std::vector<std::vector<float>> unigram_losses_;  // By language and piece.
};

}  // namespace tarjuma
