#pragma once

#include <string_view>
#include <vector>

#include "datasets/vocabulary/vocabulary.h"
#include "trainer/model/options.h"

namespace tarjuma {

// Encodes a line as parts of a length that the model has learnt. An unusually long line is split
// at sentence ends, and a sentence longer than any in training between words. A blank line has
// none.
std::vector<std::vector<Token>> split_line(std::string_view line, const Vocabulary& vocabulary,
                                           Lengths learnt);

}  // namespace tarjuma
