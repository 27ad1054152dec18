#include "datasets/sampling/noise.h"

#include <algorithm>
#include <utility>

namespace tarjuma {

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
  for (Token& piece : kept) {
    if (random.uniform() < options.mask) piece = mask;
  }
  return Sentence::framed(kept, sentence.language, sentence.tokens[0]);
}

}  // namespace tarjuma
