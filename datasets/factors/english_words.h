#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tarjuma {

// Splits as the Penn Treebank does: punctuation and clitics (n't, 's) become words. Numbers, URLs,
// abbreviations and hyphenated words stay whole. No character is changed, and only spaces are lost.
std::vector<std::string_view> split_english(std::string_view line);
// Takes out the spaces that such a split puts between words.
std::string join_english(std::string_view words);

}  // namespace tarjuma
