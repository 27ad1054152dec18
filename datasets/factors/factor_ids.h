#pragma once

#include <array>
#include <cstdint>
#include <utility>

// The ids of a piece's true factors. In memory they share one integer, which is zero if it has
// none.
namespace tarjuma {

enum class Factor : uint8_t { stem, tag, part };
constexpr std::array kFactors{Factor::stem, Factor::tag, Factor::part};

// Stems and tags that are listed follow these two.
enum ReservedFactor : uint8_t { kNoFactor, kUnlistedFactor, kFirstListedFactor };
// Where a piece stands in its word.
enum WordPart : uint8_t { kWholeWord = 1, kWordBegins, kInsideWord, kWordEnds, kWordParts };

struct FactorField {
  int32_t shift;
  int32_t mask;
};

constexpr FactorField field_of(Factor factor) {
  constexpr std::array<FactorField, 3> kFields{{{0, (1 << 18) - 1}, {18, (1 << 10) - 1}, {28, 7}}};
  return kFields[std::to_underlying(factor)];
}
constexpr int32_t pack_factor(Factor factor, int32_t id) { return id << field_of(factor).shift; }
constexpr int32_t unpack_factor(Factor factor, int32_t packed) {
  return packed >> field_of(factor).shift & field_of(factor).mask;
}

}  // namespace tarjuma
