#include "datasets/prepare/held_out.h"

#include "datasets/text/cleaning.h"
#include "datasets/text/text_lines.h"
#include "datasets/text/unicode.h"
#include "support/checksum.h"

namespace tarjuma {

uint64_t key_of_line(const std::string& language, std::string_view line) {
  std::string text = to_nfc(line);
  size_t kept = 0;
  for (size_t offset = 0; offset < text.size();) {
    size_t start = offset;
    if (is_blank(next_code_point(text, offset))) continue;
    while (start < offset) text[kept++] = text[start++];
  }
  return hash_bytes({text.data(), kept}, hash_bytes(language));
}

HeldOutLines::HeldOutLines(std::span<const CorpusOptions> corpora) {
  for (const CorpusOptions& corpus : corpora) {
    if (corpus.role == Role::train) continue;
    for (size_t part = 0; part < corpus.parts.size(); ++part) {
      for (size_t side = 0; side < corpus.languages.size(); ++side) {
        add_lines(corpus.languages[side], *open_side(corpus, part, side));
      }
    }
  }
}

void HeldOutLines::add_lines(const std::string& language, SegmentReader& reader) {
  for (std::string line; read_line(reader, line);) {
    lines_.insert(key_of_line(language, line));
    remove_foreign_text(line);
    cleaned_lines_.insert(key_of_line(language, line));
  }
}

bool HeldOutLines::contains(const std::string& language, std::string_view line) const {
  return !lines_.empty() && lines_.contains(key_of_line(language, line));
}

bool HeldOutLines::contains_cleaned(const std::string& language, std::string_view line) const {
  return !cleaned_lines_.empty() && cleaned_lines_.contains(key_of_line(language, line));
}

}  // namespace tarjuma
