#pragma once

#include <string>
#include <string_view>

namespace tarjuma {

// The code that a label such as "hi", "hi-IN", "hin_Deva" or "Hindi" stands for, or empty.
std::string language_named(std::string_view label);
// True if the two are equal but for case, or stand for the same language.
bool is_same_language(std::string_view first, std::string_view second);

// Four-letter codes, such as Deva. Empty if there is no telling.
std::string usual_script(const std::string& language);
std::string commonest_script(std::string_view text);

}  // namespace tarjuma
