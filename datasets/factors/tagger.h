#pragma once

#include <span>

#include "datasets/factors/lexicon.h"
#include "datasets/factors/tag_transitions.h"

namespace tarjuma {

// TnT (Brants, 2000): a second-order hidden Markov model, searched with a beam.
class Tagger {
 public:
  explicit Tagger(const TagCounts& counts)
      : tags_(counts.tags), lexicon_(counts), transitions_(counts) {}

  // No word may be empty.
  std::vector<std::string_view> tag(std::span<const std::string> words) const;
  bool knows(const std::string& word) const { return lexicon_.knows(word); }

 private:
  std::vector<std::string> tags_;
  Lexicon lexicon_;
  TagTransitions transitions_;
};

}  // namespace tarjuma
