#pragma once

#include <array>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "datasets/factors/tag_counts.h"

namespace tarjuma {

// Which tags a word can have. One that the treebank lacks is judged by its ending, from the rare
// words of its case.
class Lexicon {
 public:
  struct Reading {
    TagState state;
    float score;  // The log probability of the word, given the tag, up to a constant.
  };

  explicit Lexicon(const TagCounts& counts);

  bool knows(const std::string& word) const { return known_.contains(word); }
  // Never empty. The result may be `spare`.
  const std::vector<Reading>& readings_of(const std::string& word,
                                          std::vector<Reading>& spare) const;

 private:
  using Endings = std::unordered_map<std::string, std::map<int32_t, int64_t>>;

  std::unordered_map<std::string, std::vector<Reading>> known_;
  std::array<Endings, 2> endings_;  // By case.
  std::vector<double> tag_chances_;
  double smoothing_ = 0;
};

}  // namespace tarjuma
