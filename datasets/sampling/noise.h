#pragma once

#include "datasets/sampling/batch.h"
#include "datasets/sampling/options.h"

namespace tarjuma {

void mask_some(std::span<Token> pieces, double rate, Token mask, Random& random);

// Shuffles, drops and masks a sentence's pieces, as XLM does. At least one stays.
Sentence add_noise(const Sentence& sentence, const NoiseOptions& options, Token mask,
                   Random& random);

}  // namespace tarjuma
