#pragma once

#include <string>
#include <string_view>

namespace tarjuma {

// NFC and white-space folding, as a serialised SentencePiece model that has no pieces yet.
// SentencePiece's own rule sets are NFKC variants, and turn ZWNJ into a space inside Indic words.
const std::string& normalisation_model();

// Applies those rules. Words come out with a leading U+2581 and no spaces between them.
std::string normalise(std::string_view text);

}  // namespace tarjuma
