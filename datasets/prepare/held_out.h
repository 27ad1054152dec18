#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>

#include "datasets/prepare/corpus_reader.h"

namespace tarjuma {

// A hash to which differences of white space or of Unicode spelling do not count.
uint64_t key_of_line(const std::string& language, std::string_view line);

// The lines of the valid and test sets, which training must not see.
class HeldOutLines {
 public:
  // Throws InputError at the first line that has broken bytes.
  explicit HeldOutLines(std::span<const CorpusOptions> corpora);

  bool contains(const std::string& language, std::string_view line) const;
  // For a line that has been cleaned, and so must be compared with cleaned lines.
  bool contains_cleaned(const std::string& language, std::string_view line) const;

 private:
  void add_lines(const std::string& language, SegmentReader& reader);

  std::unordered_set<uint64_t> lines_;
  std::unordered_set<uint64_t> cleaned_lines_;
};

}  // namespace tarjuma
