#include "trainer/score/segment.h"

#include <unordered_map>

#include "datasets/text/unicode.h"
#include "trainer/score/tokenise.h"

namespace tarjuma {

Segment Segment::of_words(std::span<const std::vector<std::string_view>> lines) {
  Segment segment;
  std::unordered_map<std::string_view, uint32_t> numbers;
  for (const auto& words : lines) {
    Symbols& symbols =
        &words == lines.data() ? segment.hypothesis : segment.references.emplace_back();
    for (const std::string_view word : words) {
      symbols.push_back(numbers.try_emplace(word, numbers.size() + 1).first->second);
    }
  }
  return segment;
}

Segment Segment::of_characters(std::span<const std::string_view> lines) {
  Segment segment;
  for (const std::string_view& line : lines) {
    Symbols& symbols =
        &line == lines.data() ? segment.hypothesis : segment.references.emplace_back();
    for (const std::string_view word : split_words(line)) {
      for (size_t at = 0; at < word.size();) symbols.push_back(next_code_point(word, at) + 1);
    }
  }
  return segment;
}

}  // namespace tarjuma
