#include "datasets/sampling/noise.h"

#include <algorithm>
#include <utility>

namespace tarjuma {

void mask_some(std::span<Token> pieces, double rate, Token mask, Random& random) {
  for (Token& piece : pieces) {
    if (random.uniform() < rate) piece = mask;
  }
}

Sentence add_noise(const Sentence& sentence, const NoiseOptions& options, Token mask,
                   Random& random) {
  std::vector<std::pair<double, Token>> placed;
  for (const Token piece : sentence.pieces()) {
    placed.emplace_back(static_cast<double>(placed.size()) + options.shuffle * random.uniform(),
                        piece);
  }
  std::ranges::sort(placed);
  std::vector<Token> kept;
  for (const auto& [place, piece] : placed) {
    if (random.uniform() >= options.drop) kept.push_back(piece);
  }
  if (kept.empty() && !placed.empty()) {
    kept.push_back(placed[random.below(std::ssize(placed))].second);
  }
  mask_some(kept, options.mask, mask, random);
  return Sentence::framed(kept, sentence.language, sentence.tokens[0]);
}

}  // namespace tarjuma
