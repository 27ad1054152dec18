#include "trainer/score/tokenise.h"

#include <unicode/uchar.h>

#include <utility>

#include "datasets/text/unicode.h"

namespace tarjuma {
namespace {

bool is_space(char32_t c) { return u_isspace(static_cast<UChar32>(c)) != 0; }
bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }
bool is_stop_or_comma(char32_t c) { return c == '.' || c == ','; }
bool is_ascii_mark(char32_t c) {
  return c > ' ' && c <= '~' && u_isalnum(static_cast<UChar32>(c)) == 0;
}

template <uint32_t Categories>
bool is_in(char32_t c) {
  return (U_GET_GC_MASK(static_cast<UChar32>(c)) & Categories) != 0;
}

std::string surround(std::string_view text, const auto& is_split_off) {
  std::string spaced;
  for (size_t end = 0; end < text.size();) {
    const size_t start = end;
    const bool splits = is_split_off(next_code_point(text, end));
    if (splits) spaced += ' ';
    spaced += text.substr(start, end - start);
    if (splits) spaced += ' ';
  }
  return spaced;
}

enum class Mark : uint8_t { first, second };

// Surrounds one of two neighbours. As in a regular expression, a match uses up both.
std::string surround_in_pairs(std::string_view text, Mark mark, const auto& matches) {
  std::string spaced;
  for (size_t start = 0, middle = 0; start < text.size(); start = middle) {
    const char32_t first = next_code_point(text, middle);
    const std::string_view first_bytes = text.substr(start, middle - start);
    size_t end = middle;
    if (end == text.size() || !matches(first, next_code_point(text, end))) {
      spaced += first_bytes;
      continue;
    }
    if (mark == Mark::first) spaced += ' ';
    spaced.append(first_bytes).append(" ").append(text.substr(middle, end - middle));
    if (mark == Mark::second) spaced += ' ';
    middle = end;
  }
  return spaced;
}

std::string split_marks_outside_numbers(std::string_view text, auto is_mark, auto is_number) {
  const std::string spaced = surround_in_pairs(
      text, Mark::second, [&](char32_t a, char32_t b) { return is_mark(b) && !is_number(a); });
  return surround_in_pairs(spaced, Mark::first,
                           [&](char32_t a, char32_t b) { return is_mark(a) && !is_number(b); });
}

std::string replace_all(std::string_view text, std::string_view old, std::string_view with) {
  std::string replaced;
  for (size_t at = text.find(old); at != std::string_view::npos; at = text.find(old)) {
    replaced.append(text.substr(0, at)).append(with);
    text.remove_prefix(at + old.size());
  }
  return replaced.append(text);
}

std::string tokenise_13a(std::string_view line) {
  std::string text = ' ' + replace_all(line, "<skipped>", "") + ' ';
  for (const auto& [entity, mark] :
       {std::pair{"&quot;", "\""}, {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}}) {
    text = replace_all(text, entity, mark);
  }
  text = surround(text, [](char32_t c) {
    return is_ascii_mark(c) && c != '\'' && c != '-' && !is_stop_or_comma(c);
  });
  return surround_in_pairs(split_marks_outside_numbers(text, is_stop_or_comma, is_digit),
                           Mark::second,
                           [](char32_t a, char32_t b) { return is_digit(a) && b == '-'; });
}

std::string tokenise_intl(std::string_view line) {
  // A space at the end of the line would part "2020" from its full stop.
  const std::vector<std::string_view> words = split_words(line);
  if (words.empty()) return "";
  return surround(split_marks_outside_numbers({line.begin(), words.back().end()},
                                              is_in<U_GC_P_MASK>, is_in<U_GC_N_MASK>),
                  is_in<U_GC_S_MASK>);
}

}  // namespace

std::string tokenise(std::string_view line, Tokeniser tokeniser) {
  if (tokeniser == Tokeniser::none) return std::string(line);
  return tokeniser == Tokeniser::intl ? tokenise_intl(line) : tokenise_13a(line);
}

std::vector<std::string_view> split_words(std::string_view line) {
  return split_at_blanks(line, is_space);
}

std::vector<std::string_view> split_words_and_marks(std::string_view line) {
  std::vector<std::string_view> parts;
  for (const std::string_view word : split_words(line)) {
    size_t cut = is_ascii_mark(word.front()) ? 1 : 0;
    if (is_ascii_mark(word.back())) cut = word.size() - 1;
    if (cut > 0) parts.push_back(word.substr(0, cut));
    parts.push_back(word.substr(cut));
  }
  return parts;
}

}  // namespace tarjuma
