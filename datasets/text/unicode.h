#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tarjuma {

// Valid UTF-8 without NUL. Devanagari in UTF-16 is valid UTF-8 by accident, but for its NULs.
bool is_text(std::string_view bytes);

// The code point at `offset`, which moves past it. U+FFFD for broken bytes.
char32_t next_code_point(std::string_view text, size_t& offset);
std::string to_utf8(char32_t code_point);

// Its first 200 characters, as valid UTF-8 with no control character.
std::string excerpt_of(std::string_view text);

std::string to_nfc(std::string_view text);
std::string to_lower(std::string_view text);

// By Unicode's rules, which know the danda. Nothing is left out.
std::vector<std::string_view> split_sentences(std::string_view text);

// White space, and the byte-order mark, which normalisation removes.
bool is_blank(char32_t code_point);
bool is_blank(std::string_view text);
std::vector<std::string_view> split_at_blanks(std::string_view text,
                                              bool (*is_gap)(char32_t) = is_blank);

// Calls `visit` with each stretch of `text` between ASCII spaces.
template <typename Visit>
void for_each_word(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    if (!word.empty()) visit(word);
    text.remove_prefix(word.size() == text.size() ? word.size() : word.size() + 1);
  }
}

}  // namespace tarjuma
