#include "datasets/prepare/held_out.h"

#include "datasets/text/cleaning.h"
#include "datasets/text/text_lines.h"
#include "datasets/text/unicode.h"
#include "support/checksum.h"

namespace tarjuma {
namespace {

uint64_t key_of(const std::string& language, std::string_view line) {
  std::string text = to_nfc(line);
  size_t kept = 0;
  for (size_t offset = 0; offset < text.size();) {
    size_t start = offset;
    if (is_blank(next_code_point(text, offset))) continue;
    while (start < offset) text[kept++] = text[start++];
  }
  return hash_bytes({text.data(), kept}, hash_bytes(language));
}

}  // namespace

HeldOutLines::HeldOutLines(std::span<const CorpusOptions> corpora) {
  for (const CorpusOptions& corpus : corpora) {
    if (corpus.role == Role::train) continue;
    for (const AlignedFiles& files : corpus.parts) {
      for (size_t side = 0; side < files.size(); ++side) {
        add_file(corpus.languages[side], files[side]);
      }
    }
  }
}

void HeldOutLines::add_file(const std::string& language, const std::filesystem::path& path) {
  LineReader reader(path);
  for (std::string line; read_line(reader, line);) {
    lines_.insert(key_of(language, line));
    remove_foreign_text(line);
    cleaned_lines_.insert(key_of(language, line));
  }
}

bool HeldOutLines::contains(const std::string& language, std::string_view line) const {
  return !lines_.empty() && lines_.contains(key_of(language, line));
}

bool HeldOutLines::contains_cleaned(const std::string& language, std::string_view line) const {
  return !cleaned_lines_.empty() && cleaned_lines_.contains(key_of(language, line));
}

}  // namespace tarjuma
