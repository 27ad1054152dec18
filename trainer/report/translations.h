#pragma once

#include <string>
#include <vector>

#include "trainer/score/tokenise.h"

namespace tarjuma {

// A valid or test set in one direction. The three have a line for each sentence.
struct TranslatedSet {
  std::string title;
  std::vector<std::string> sources;
  std::vector<std::string> references;
  std::vector<std::string> translations;
};

// HTML: its scores by the length of the source, and its best and worst translations.
std::string describe_translations(const TranslatedSet& set, Tokeniser tokeniser);

}  // namespace tarjuma
