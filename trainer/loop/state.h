#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "datasets/sampling/options.h"

namespace tarjuma {

// Sums over an objective's updates since its last line of metrics.
struct Tally {
  double loss = 0;
  double correct = 0;
  double predictions = 0;
  double gradient_norm = 0;
  double updates = 0;
  double skipped = 0;  // Further updates, whose gradients were not finite.
};

// Where a stage stands. With the weights and the optimiser's moments, it is all that resuming
// needs.
struct StageState {
  int64_t stage = 0;  // Its place in the recipe, from 0.
  std::string name;
  int64_t step = 0;    // Updates done.
  double seconds = 0;  // On rank 0's clock, over all starts.
  int64_t micro_batch_tokens = 0;
  std::vector<int64_t> cursors;  // The sampler's, for all lanes.

  // The latest updates were skipped, so the weights are in doubt and are not saved.
  bool is_skipping = false;
  bool awaits_validation = false;  // A stop came first.
  double perplexity = 0;           // Of these weights, or 0 if they were not validated.
  double score = 0;                // Their chrF or BLEU, or 0 if perplexity alone decides.
  // Validations on the schedule alone count here. One more, because the budget ends, must not
  // change the course of a run that is later given a larger budget.
  double best_perplexity = 0;
  double best_score = 0;
  int64_t best_step = 0;
  int64_t validations_since_best = 0;

  std::vector<Tally> tallies = std::vector<Tally>(kObjectiveNames.size());
  int64_t metrics_bytes = 0;

  bool beats_best() const {
    return best_step == 0 ||
           (perplexity > 0 &&
            (score != best_score ? score > best_score : perplexity < best_perplexity));
  }
  // The step whose weights the stage hands on.
  int64_t result_step() const { return beats_best() ? step : best_step; }
};

}  // namespace tarjuma
