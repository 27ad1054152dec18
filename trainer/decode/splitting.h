#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "datasets/factors/factoring.h"
#include "trainer/model/options.h"

namespace tarjuma {

// How one language's lines become pieces.
struct LineEncoder {
  const Vocabulary& vocabulary;
  const Factoring& factoring;
  std::string language;

  Pieces encode(std::string_view line) const;
  // As parts of a length that the model has learnt. An unusually long line is split at sentence
  // ends, and a sentence longer than any in training between words. A blank line has none.
  std::vector<Pieces> split(std::string_view line, Lengths learnt) const;
};

}  // namespace tarjuma
