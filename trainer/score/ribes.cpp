#include "trainer/score/ribes.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

namespace tarjuma {
namespace {

constexpr int kNone = std::numeric_limits<int>::max();

// The shortest n-gram ending in a hypothesis word that each line has exactly once.
struct Anchor {
  int length = kNone;
  int place = 0;  // Of that word in the reference.
};

// For one hypothesis word after another, how far back the text agrees wherever a line has that
// word.
class Agreement {
 public:
  explicit Agreement(const Symbols& line) : line_(line), lengths_(line.size()) {
    for (int place = static_cast<int>(line.size()) - 1; place >= 0; --place) {
      places_[line[place]].push_back(place);
    }
  }

  struct Longest {
    int first = 0;
    int second = 0;
    int place = 0;
  };
  Longest next(uint32_t word) {
    Longest longest;
    for (const int place : places_[word]) {
      const bool goes_on = place > 0 && line_[place - 1] == previous_;
      const int length = lengths_[place] = goes_on ? lengths_[place - 1] + 1 : 1;
      longest.second = std::max(longest.second, std::min(longest.first, length));
      if (length > longest.first) longest = {length, longest.second, place};
    }
    previous_ = word;
    return longest;
  }

 private:
  const Symbols& line_;
  std::unordered_map<uint32_t, std::vector<int>> places_;  // Falling, so lengths change in place.
  std::vector<int> lengths_;
  uint32_t previous_ = 0;
};

std::vector<Anchor> find_anchors(const Symbols& hypothesis, const Symbols& reference) {
  Agreement in_hypothesis(hypothesis);
  Agreement in_reference(reference);
  std::vector<Anchor> anchors;
  for (const uint32_t word : hypothesis) {
    const Agreement::Longest found = in_reference.next(word);
    const int unique = std::max(in_hypothesis.next(word).second, found.second) + 1;
    anchors.push_back({unique <= found.first ? unique : kNone, found.place});
  }
  return anchors;
}

double score_against(const Symbols& hypothesis, const Symbols& reference) {
  const std::vector<Anchor> left = find_anchors(hypothesis, reference);
  const std::vector<Anchor> right = find_anchors({hypothesis.rbegin(), hypothesis.rend()},
                                                 {reference.rbegin(), reference.rend()});
  std::vector<int> places;
  double rising = 0;
  for (size_t i = 0; i < left.size(); ++i) {
    const Anchor& mirrored = right[right.size() - 1 - i];
    if (left[i].length == kNone && mirrored.length == kNone) continue;
    const int place = left[i].length <= mirrored.length
                          ? left[i].place
                          : static_cast<int>(reference.size()) - 1 - mirrored.place;
    rising += static_cast<double>(std::ranges::count_if(places, [&](int p) { return p < place; }));
    places.push_back(place);
  }
  const auto aligned = static_cast<double>(places.size());
  if (aligned < (reference.size() == 1 ? 1 : 2)) return 0;
  const double order = aligned == 1 ? 1 : rising / (aligned * (aligned - 1) / 2);
  const auto length = static_cast<double>(hypothesis.size());
  const double brevity =
      std::min(1.0, std::exp(1 - static_cast<double>(reference.size()) / length));
  return order * std::pow(aligned / length, 0.25) * std::pow(brevity, 0.1);
}

}  // namespace

Statistics ribes_statistics(const Segment& words) {
  Statistics best{0, 0};
  for (const Symbols& reference : words.references) {
    if (!reference.empty())
      best = {std::max(best[0], score_against(words.hypothesis, reference)), 1};
  }
  return best;
}

double ribes(std::span<const double> sums) { return 100 * sums[0] / std::max(sums[1], 1.0); }

}  // namespace tarjuma
