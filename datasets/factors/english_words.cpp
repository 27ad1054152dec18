#include "datasets/factors/english_words.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "datasets/text/unicode.h"

namespace tarjuma {
namespace {

// The first alternative that matches is taken.
constexpr std::string_view kWord =
    R"((?i:(?:https?|ftp)://|www\.)[^\s<>"]*[\pL\pN/])"
    R"(|[\w.+-]+@[\w-]+(?:\.[\w-]+)+)"
    R"(|(?:\pL\.){2,}|[A-HJ-Z]\.$|Ph\.D\.)"
    R"(|(?:Mrs?|Ms|Dr|Prof|St|Jr|Sr|Gen|Gov|Sen|Rep|Rev|Lt|Col|Capt|Mt|Inc|Ltd|Corp|Co|vs|etc)\.)"
    R"(|(?:\d+(?:[,:]\d+)+|[\pL\pN\pM_])(?:[-'’&./\x{200C}\x{200D}]?[\pL\pN\pM_])*)"
    R"(|\.{2,}|-{2,}|[!?]+|``|''|.\pM*)";

// Bytes. The search for an @ would otherwise make a line without spaces quadratic.
constexpr size_t kLongestWord = 2048;

// Splits off a clitic.
void add_word(std::string_view word, std::vector<std::string_view>& words) {
  static const RE2 clitic(R"((?i)(.+?)(n['’]t|['’](?:s|d|m|re|ve|ll)))");
  std::string_view host;
  std::string_view ending;
  if (word.find_first_of("'\xE2") != std::string_view::npos &&
      RE2::FullMatch(word, clitic, &host, &ending)) {
    words.insert(words.end(), {host, ending});
  } else {
    words.push_back(word);
  }
}

void split_chunk(std::string_view chunk, std::vector<std::string_view>& words) {
  static const RE2 pattern(kWord);
  while (!chunk.empty()) {
    std::string_view word = chunk;
    // Most chunks are a plain word.
    if (!std::ranges::all_of(chunk,
                             [](unsigned char c) { return c < 0x80 && std::isalnum(c) != 0; })) {
      pattern.Match(chunk, 0, std::min(chunk.size(), kLongestWord), RE2::ANCHOR_START, &word, 1);
    }
    add_word(word, words);
    chunk.remove_prefix(word.size());
  }
}

}  // namespace

std::vector<std::string_view> split_english(std::string_view line) {
  std::vector<std::string_view> words;
  for (const std::string_view chunk : split_at_blanks(line)) split_chunk(chunk, words);
  return words;
}

std::string join_english(std::string_view words) {
  static const RE2 joins_left(R"([.,;:!?%)\]}”’]+|''|(?i:n['’]t|['’](?:s|d|m|re|ve|ll)))");
  static const RE2 joins_right(R"([(\[{“‘$£€₹#]|``)");
  std::string line;
  bool wants_space = false;
  std::map<std::string_view, bool> is_open{{"\"", false}, {"'", false}};
  for_each_word(words, [&](std::string_view word) {
    bool closes = RE2::FullMatch(word, joins_left);
    bool opens = RE2::FullMatch(word, joins_right);
    if (const auto quote = is_open.find(word); quote != is_open.end()) {
      closes = quote->second || (word == "'" && line.ends_with('s'));  // Or a plural's possessive.
      opens = quote->second = !closes;
    }
    line.append(wants_space && !closes ? " " : "").append(word);
    wants_space = !opens;
  });
  return line;
}

}  // namespace tarjuma
