#pragma once

#include <span>

#include "datasets/factors/tagger.h"

// Text whose words are written word|stem|TAG. Within those, as in Moses, | is written &#124; and &
// is written &amp;.
namespace tarjuma {

struct FactoredWord {
  std::string text;
  std::string stem;
  std::string tag;
  bool follows_space = true;
};

std::vector<FactoredWord> analyse_english(std::string_view line, const Tagger& tagger);
std::string write_factored(std::span<const FactoredWord> words);

// In word|TAG the word is its own stem, and any further fields are part of the tag. A model's
// output may be malformed, so a word may lack factors, and factors with no word are passed over.
std::vector<FactoredWord> read_factored(std::string_view line);
// Throws InputError, with the file and line, unless each word has a factor.
void check_factored(std::string_view line, std::string_view file, int64_t number);

}  // namespace tarjuma
