#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tarjuma {

// Replaces URLs, e-mail addresses and runs of Latin-script words by a space.
// False if there were none.
bool remove_foreign_text(std::string& line);

struct LetterCounts {
  int64_t latin = 0;
  int64_t other = 0;  // Vowel signs count: in Devanagari they do the work of letters.

  void add(std::string_view text);
};

bool has_letters(std::string_view text);

}  // namespace tarjuma
