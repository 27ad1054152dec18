#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "datasets/vocabulary/bpe.h"

namespace tarjuma {

// XLM's 14 special pieces, and one piece for each byte.
constexpr int kReservedPieces = 14 + 256;

struct LanguageSample {
  WordCounts words;         // As they stand in the text, not yet normalised.
  double corpus_words = 0;  // In all the text that the sample stands for.
};

// A serialised SentencePiece BPE model of at most `size` pieces. A language that has the share q of
// the corpus's words has a weight in proportion to q^alpha.
std::string learn_vocabulary(std::span<const LanguageSample> samples, int64_t size, double alpha);

}  // namespace tarjuma
