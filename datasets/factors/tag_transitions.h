#pragma once

#include <vector>

#include "datasets/factors/tag_counts.h"

namespace tarjuma {

// The chance of a state after two others: unigrams, bigrams and trigrams, mixed by deleted
// interpolation.
class TagTransitions {
 public:
  explicit TagTransitions(const TagCounts& counts);

  // Log probabilities, by the next state.
  const float* after(TagState first, TagState second) const {
    return &table_[rows_[first * states_ + second] * states_];
  }

 private:
  int64_t states_;
  std::vector<int32_t> rows_;  // Contexts that were never seen share their second state's row.
  std::vector<float> table_;
};

}  // namespace tarjuma
