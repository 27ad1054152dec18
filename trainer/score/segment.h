#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace tarjuma {

// A line's words or characters, as numbers from 1.
using Symbols = std::vector<uint32_t>;

// One line of a translation, and the same line of each reference.
struct Segment {
  Symbols hypothesis;
  std::vector<Symbols> references;

  // In both, the first entry is the hypothesis.
  static Segment of_words(std::span<const std::vector<std::string_view>> lines);
  static Segment of_characters(std::span<const std::string_view> lines);
};

// What a metric keeps of a segment. A corpus's score follows from their sums.
using Statistics = std::vector<double>;

}  // namespace tarjuma
