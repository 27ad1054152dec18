#include "datasets/vocabulary/bpe_dropout.h"

#include <algorithm>
#include <limits>

#include "datasets/text/unicode.h"

namespace tarjuma {
namespace {

constexpr Token kNoMerge = std::numeric_limits<Token>::max();

uint64_t pair_of(Token left, Token right) {
  return static_cast<uint64_t>(left) << 32 | static_cast<uint32_t>(right);
}

}  // namespace

BpeDropout::BpeDropout(const Vocabulary& vocabulary, double rate)
    : rate_(rate), starts_word_(vocabulary.size()) {
  std::unordered_map<std::string, Token> ids;
  for (Token token = 0; token < vocabulary.size(); ++token) {
    characters_.push_back({token});
    if (vocabulary.is_normal(token)) ids[vocabulary.piece(token)] = token;
  }
  for (const auto& [text, token] : ids) {
    starts_word_[token] = vocabulary.starts_word(token);
    std::vector<Token> characters;
    for (size_t end = 0; end < text.size();) {
      const auto character = ids.find(to_utf8(next_code_point(text, end)));
      characters.push_back(character != ids.end() ? character->second : kNoMerge);
      const auto left = ids.find(text.substr(0, end));
      const auto right = ids.find(text.substr(end));
      if (left != ids.end() && right != ids.end())
        merges_[pair_of(left->second, right->second)] = token;
    }
    if (!std::ranges::contains(characters, kNoMerge)) characters_[token] = characters;
  }
}

std::vector<Token> BpeDropout::resegment(std::span<const Token> pieces, Random& random) const {
  constexpr size_t kLongestWord = 64;  // It bounds the work on text that has no spaces.
  std::vector<Token> all;
  std::vector<Token> word;
  for (size_t i = 0; i < pieces.size(); ++i) {
    std::ranges::copy(characters_[pieces[i]], std::back_inserter(word));
    if (i + 1 < pieces.size() && !starts_word_[pieces[i + 1]] && word.size() < kLongestWord)
      continue;
    merge(word, random);
    all.append_range(word);
    word.clear();
  }
  return all;
}

Token BpeDropout::merged(Token left, Token right) const {
  const auto found = merges_.find(pair_of(left, right));
  return found != merges_.end() ? found->second : kNoMerge;
}

void BpeDropout::merge(std::vector<Token>& word, Random& random) const {
  std::vector<Token> joined;  // What each piece would become with the next.
  for (size_t i = 1; i < word.size(); ++i) joined.push_back(merged(word[i - 1], word[i]));
  while (true) {
    Token best = kNoMerge;
    int64_t place = 0;
    for (int64_t i = 0; i < std::ssize(joined); ++i) {
      if (joined[i] >= best || random.uniform() < rate_) continue;
      best = joined[i];
      place = i;
    }
    if (best == kNoMerge) return;
    word[place] = best;
    word.erase(word.begin() + place + 1);
    joined.erase(joined.begin() + place);
    if (place > 0) joined[place - 1] = merged(word[place - 1], best);
    if (place < std::ssize(joined)) joined[place] = merged(best, word[place + 1]);
  }
}

}  // namespace tarjuma
