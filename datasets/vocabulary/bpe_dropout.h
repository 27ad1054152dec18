#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "datasets/vocabulary/vocabulary.h"
#include "support/random.h"

namespace tarjuma {

// Splits pieces into characters and merges them again, with each merge hidden by chance in each
// round (Provilkov et al., 2020). Pieces with lower ids merge first, as in any BPE vocabulary.
class BpeDropout {
 public:
  BpeDropout(const Vocabulary& vocabulary, double rate);

  std::vector<Token> resegment(std::span<const Token> pieces, Random& random) const;

 private:
  Token merged(Token left, Token right) const;
  void merge(std::vector<Token>& word, Random& random) const;

  double rate_;
  std::vector<std::vector<Token>> characters_;  // By piece.
  std::vector<bool> starts_word_;
  std::unordered_map<uint64_t, Token> merges_;
};

}  // namespace tarjuma
