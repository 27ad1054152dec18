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

}  // namespace

std::vector<std::vector<Token>> split_line(std::string_view line, const Vocabulary& vocabulary,
                                           Lengths learnt) {
  std::vector<Token> whole = vocabulary.encode(line);
  if (whole.empty() || is_blank(line)) return {};
  const int64_t usual = usual_length(learnt);
  if (std::ssize(whole) <= usual) return {std::move(whole)};

  std::vector<std::vector<Token>> parts;
  for (const std::string_view sentence : split_sentences(line)) {
    const std::vector<Token> encoded = vocabulary.encode(sentence);
    std::span rest(encoded);
    const int64_t most = std::ssize(rest) <= learnt.longest ? learnt.longest : usual;
    while (!rest.empty()) {
      const int64_t length = std::ssize(rest);
      const int64_t even = divide_up(length, divide_up(length, most));
      const int64_t cut = length <= most ? length : place_to_cut(rest, even, vocabulary);
      parts.emplace_back(rest.begin(), rest.begin() + cut);
      rest = rest.subspan(cut);
    }
  }
  return parts;
}

}  // namespace tarjuma
