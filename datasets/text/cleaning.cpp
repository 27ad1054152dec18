#include "datasets/text/cleaning.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include "datasets/text/unicode.h"

namespace tarjuma {
namespace {

std::string foreign_pattern() {
  const std::string_view url = R"((?i:https?://|ftp://|www\.)[^\s\pZ]+)";
  const std::string_view email = R"([\w.+-]+@[\w-]+(?:\.[\w-]+)+)";
  const std::string_view word = R"([0-9@#_]*\p{Latin}[\p{Latin}0-9_\x{300}-\x{36F}]*)";
  // A run takes the punctuation and numbers between its words, and brackets round it.
  const std::string run =
      fmt::format(R"((?:{0}|{1}|{2})(?:[ -@\[-`{{-~’]+(?:{0}|{1}|{2}))*)", url, email, word);
  return fmt::format(R"(\( ?{0}[.!?]? ?\)|{0})", run);
}

}  // namespace

bool remove_foreign_text(std::string& line) {
  static const RE2 foreign(foreign_pattern());
  return RE2::GlobalReplace(&line, foreign, " ") > 0;
}

void LetterCounts::add(std::string_view text) {
  for (size_t offset = 0; offset < text.size();) {
    const auto code_point = static_cast<UChar32>(next_code_point(text, offset));
    if (u_isUAlphabetic(code_point) == 0) continue;
    ++(uscript_hasScript(code_point, USCRIPT_LATIN) != 0 ? latin : other);
  }
}

bool has_letters(std::string_view text) {
  for (size_t offset = 0; offset < text.size();) {
    if (u_isUAlphabetic(static_cast<UChar32>(next_code_point(text, offset))) != 0) return true;
  }
  return false;
}

}  // namespace tarjuma
