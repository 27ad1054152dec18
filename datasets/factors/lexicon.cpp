#include "datasets/factors/lexicon.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tarjuma {
namespace {

constexpr int64_t kRare = 10;
constexpr size_t kLongestEnding = 10;

size_t case_of(std::string_view word) { return state_of(0, word) - 1; }

// From the shortest, in whole characters.
std::vector<std::string> endings_of(const std::string& word) {
  std::vector<std::string> endings;
  for (size_t start = word.size(); start-- > 0 && endings.size() < kLongestEnding;) {
    if ((word[start] & 0xc0) != 0x80) endings.push_back(word.substr(start));
  }
  return endings;
}

double total_of(const std::map<int32_t, int64_t>& by_tag) {
  double total = 0;
  for (const auto& [tag, count] : by_tag) total += static_cast<double>(count);
  return total;
}

}  // namespace

Lexicon::Lexicon(const TagCounts& counts) : tag_chances_(counts.tags.size()) {
  for (const auto& [word, by_tag] : counts.words) {
    for (const auto& [tag, count] : by_tag) tag_chances_.at(tag) += static_cast<double>(count);
  }
  for (const auto& [word, by_tag] : counts.words) {
    for (const auto& [tag, count] : by_tag) {
      known_[word].push_back(
          {state_of(tag, word),
           static_cast<float>(std::log(static_cast<double>(count) / tag_chances_[tag]))});
    }
    if (total_of(by_tag) > kRare) continue;
    for (const std::string& ending : endings_of(word)) {
      for (const auto& [tag, count] : by_tag) endings_[case_of(word)][ending][tag] += count;
    }
  }
  const double words = std::accumulate(tag_chances_.begin(), tag_chances_.end(), 0.0);
  const auto tags = static_cast<double>(tag_chances_.size());
  for (double& chance : tag_chances_) {
    chance /= words;
    smoothing_ += std::pow(chance - 1 / tags, 2) / std::max(tags - 1, 1.0);
  }
  smoothing_ = std::sqrt(smoothing_);
}

const std::vector<Lexicon::Reading>& Lexicon::readings_of(const std::string& word,
                                                          std::vector<Reading>& spare) const {
  if (const auto found = known_.find(word); found != known_.end()) return found->second;
  const Endings& endings = endings_[case_of(word)];
  std::vector<double> chances = tag_chances_;
  for (const std::string& ending : endings_of(word)) {
    const auto found = endings.find(ending);
    if (found == endings.end()) break;
    for (double& chance : chances) chance *= smoothing_ / (1 + smoothing_);
    const double scale = 1 / (total_of(found->second) * (1 + smoothing_));
    for (const auto& [tag, count] : found->second)
      chances[tag] += static_cast<double>(count) * scale;
  }
  std::ranges::transform(chances, tag_chances_, chances.begin(), std::divides());
  const double least = std::ranges::max(chances) / 1e4;  // The search would drop the rest.
  spare.clear();
  for (int32_t tag = 0; tag < std::ssize(chances); ++tag) {
    if (chances[tag] >= least)
      spare.push_back({state_of(tag, word), static_cast<float>(std::log(chances[tag]))});
  }
  return spare;
}

}  // namespace tarjuma
