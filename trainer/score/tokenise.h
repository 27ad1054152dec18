#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tarjuma {

// sacreBLEU's tokenisers.
enum class Tokeniser : uint8_t { thirteen_a, intl, none };
constexpr std::array<std::string_view, 3> kTokeniserNames{"13a", "intl", "none"};

// Puts spaces round the marks that the tokeniser splits off.
std::string tokenise(std::string_view line, Tokeniser tokeniser);

// At what Python counts as white space, since the reference scorers are written in it.
std::vector<std::string_view> split_words(std::string_view line);
// chrF++'s words: one ASCII mark is split from the end of each, or else from its start.
std::vector<std::string_view> split_words_and_marks(std::string_view line);

}  // namespace tarjuma
