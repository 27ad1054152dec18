#include "trainer/decode/splitting.h"

#include <algorithm>
#include <span>

#include "datasets/text/unicode.h"
#include "support/arithmetic.h"

namespace tarjuma {
namespace {

// A few long pairs teach little, so the longest is a poor guide to what has been learnt.
int64_t usual_length(Lengths learnt) {
  return std::clamp<int64_t>(static_cast<int64_t>(3 * learnt.mean), 1, learnt.longest);
}

// The last place up to `most` that starts a word, or else a character.
int64_t place_to_cut(std::span<const Token> pieces, int64_t most, const Vocabulary& vocabulary) {
  for (int64_t place = most; place > 0; --place) {
    if (vocabulary.starts_word(pieces[place])) return place;
  }
  for (int64_t place = most; place > 0; --place) {
    if (!vocabulary.continues_character(pieces[place])) return place;
  }
  return most;
}

// In "said|VBD .|. Then|RB" only the break after the space is one.
std::vector<std::string_view> join_at_factors(const std::vector<std::string_view>& parts) {
  std::vector<std::string_view> sentences;
  for (const std::string_view part : parts) {
    if (sentences.empty() || sentences.back().ends_with(' ')) {
      sentences.push_back(part);
    } else {
      sentences.back() = {sentences.back().begin(), part.end()};
    }
  }
  return sentences;
}

}  // namespace

Pieces LineEncoder::encode(std::string_view line) const {
  Encoder encoder(vocabulary);
  Pieces pieces;
  factoring.encode(line, language, encoder, pieces);
  return pieces;
}

std::vector<Pieces> LineEncoder::split(std::string_view line, Lengths learnt) const {
  Pieces whole = encode(line);
  if (whole.tokens.empty() || is_blank(line)) return {};
  const int64_t usual = usual_length(learnt);
  if (std::ssize(whole.tokens) <= usual) return {std::move(whole)};

  std::vector<std::string_view> sentences = split_sentences(line);
  if (factoring.is_given(language)) sentences = join_at_factors(sentences);
  std::vector<Pieces> parts;
  for (const std::string_view sentence : sentences) {
    const Pieces encoded = encode(sentence);
    std::span rest(encoded.tokens);
    const int64_t most = std::ssize(rest) <= learnt.longest ? learnt.longest : usual;
    while (!rest.empty()) {
      const int64_t length = std::ssize(rest);
      const int64_t even = divide_up(length, divide_up(length, most));
      const int64_t cut = length <= most ? length : place_to_cut(rest, even, vocabulary);
      const size_t start = encoded.tokens.size() - rest.size();
      parts.push_back(encoded.slice(start, start + cut));
      rest = rest.subspan(cut);
    }
  }
  return parts;
}

}  // namespace tarjuma
