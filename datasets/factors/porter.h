#pragma once

#include <string>

namespace tarjuma {

// Porter's algorithm as published in 1980, for a word in lower case. The stem of "s" is empty.
std::string porter_stem(std::string word);

}  // namespace tarjuma
