#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "datasets/sampling/masking.h"
#include "datasets/sampling/source.h"
#include "trainer/loop/job.h"
#include "trainer/model/model.h"
#include "trainer/report/translations.h"

namespace tarjuma {

struct ValidationScore {
  Objective objective;
  std::string language;  // Or a pair, for TLM and translation.
  double perplexity;
  double accuracy;  // Per cent.
  // At the same places, of a model that knows only each language's piece counts, plus one.
  double unigram_perplexity;

  struct Translated {
    double chrf;
    double bleu;
    TranslatedSet set;
  };
  std::optional<Translated> translated;  // Greedily.
};

double mean_perplexity(std::span<const ValidationScore> scores);
// Over the directions that were translated. Zero if there are none.
double mean_score(std::span<const ValidationScore> scores, ValidMetric metric);

// Scores a stage's objectives on the valid sets. Ranks share the work, and the masks never change.
class Validator {
 public:
  Validator(const Job& job, const Model& model, const StageOptions& options);

  // Throws Stopped, on all ranks, if a stop is requested.
  std::vector<ValidationScore> evaluate(int64_t micro_batch_tokens);

 private:
  // What one ValidationScore is about.
  struct Group {
    Objective objective;
    std::vector<Source> sources;
  };

  ValidationScore predict(const Group& group, int64_t micro_batch_tokens);
  ValidationScore::Translated translate(const Group& group, int64_t micro_batch_tokens) const;
  Sequence read(const Source& source, int64_t example, Objective objective);
  double unigram_loss(const Batch& batch) const;

  const Job& job_;
  const Model& model_;
  bool translates_;
  std::map<std::pair<Objective, std::string>, Group> groups_;
  Masker masker_;
  ShardCache cache_;
  std::vector<std::vector<float>> unigram_losses_;  // By language and piece.
};

}  // namespace tarjuma
