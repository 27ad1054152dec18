#include "datasets/factors/factored_text.h"

#include "datasets/factors/english_words.h"
#include "datasets/factors/porter.h"
#include "datasets/text/unicode.h"
#include "support/error.h"

namespace tarjuma {
namespace {

constexpr std::string_view kBar = "&#124;";
constexpr std::string_view kAmpersand = "&amp;";

void append_escaped(std::string_view field, std::string& text) {
  for (const char c : field) {
    if (c == '|' || c == '&') {
      text += c == '|' ? kBar : kAmpersand;
    } else {
      text += c;
    }
  }
}

std::string unescape(std::string_view field) {
  std::string text;
  while (!field.empty()) {
    const bool is_bar = field.starts_with(kBar);
    text += is_bar ? '|' : field[0];
    const size_t length = field.starts_with(kAmpersand) ? kAmpersand.size() : 1;
    field.remove_prefix(is_bar ? kBar.size() : length);
  }
  return text;
}

// Takes the next field off, with its bar.
std::string_view take_field(std::string_view& fields) {
  const std::string_view field = fields.substr(0, fields.find('|'));
  fields.remove_prefix(std::min(field.size() + 1, fields.size()));
  return field;
}

}  // namespace

std::vector<FactoredWord> analyse_english(std::string_view line, const Tagger& tagger) {
  const std::vector<std::string_view> split = split_english(line);
  std::vector<std::string> texts(split.begin(), split.end());
  const std::vector<std::string_view> tags = tagger.tag(texts);
  std::vector<FactoredWord> words;
  for (size_t i = 0; i < texts.size(); ++i) {
    const std::string lower = to_lower(texts[i]);
    const std::string stem = porter_stem(lower);
    words.push_back({std::move(texts[i]), stem.empty() ? lower : stem, std::string(tags[i]),
                     i == 0 || split[i - 1].end() != split[i].begin()});
  }
  return words;
}

std::string write_factored(std::span<const FactoredWord> words) {
  std::string text;
  for (const FactoredWord& word : words) {
    if (!text.empty()) text += ' ';
    append_escaped(word.text, text);
    append_escaped(word.stem, text += '|');
    append_escaped(word.tag, text += '|');
  }
  return text;
}

std::vector<FactoredWord> read_factored(std::string_view line) {
  std::vector<FactoredWord> words;
  for (std::string_view fields : split_at_blanks(line)) {
    const std::string text = unescape(take_field(fields));
    const bool has_stem = fields.contains('|');
    const std::string stem = has_stem ? unescape(take_field(fields)) : to_lower(text);
    if (!text.empty()) words.push_back({text, stem, unescape(fields)});
  }
  return words;
}

void check_factored(std::string_view line, std::string_view file, int64_t number) {
  for (const std::string_view word : split_at_blanks(line)) {
    std::string_view factors = word;
    if (!take_field(factors).empty() && !factors.empty()) continue;
    throw InputError(
        R"({}:{}: "{:.60}" is not word|TAG or word|stem|TAG, as factors.given needs. Write a | of the text as {})",
        file, number, word, kBar);
  }
}

}  // namespace tarjuma
