#include "datasets/factors/tag_transitions.h"

#include <algorithm>
#include <cmath>

namespace tarjuma {
namespace {

// The counts that follow one context.
struct Followers {
  std::map<TagState, double> counts;
  double total = 0;

  // With `held_out` occurrences of that state taken away.
  double chance_of(TagState state, double held_out = 0) const {
    const auto found = counts.find(state);
    return found == counts.end() || total <= held_out
               ? 0
               : (found->second - held_out) / (total - held_out);
  }
};

}  // namespace

TagTransitions::TagTransitions(const TagCounts& counts) : states_(2 * std::ssize(counts.tags) + 1) {
  Followers unigrams;
  std::vector<Followers> bigrams(states_);
  std::map<int64_t, Followers> trigrams;
  const auto contexts_of = [&](const std::array<TagState, 3>& states) {
    return std::array{&unigrams, &bigrams.at(states[1]),
                      &trigrams[states[0] * states_ + states[1]]};
  };
  for (const auto& [states, count] : counts.trigrams) {
    for (Followers* context : contexts_of(states)) {
      context->counts[states[2]] += static_cast<double>(count);
      context->total += static_cast<double>(count);
    }
  }

  // Each trigram votes for the order that would have predicted it best, had it been left out.
  std::array<double, 3> weights{};
  for (const auto& [states, count] : counts.trigrams) {
    std::array<double, 3> chances{};
    std::ranges::transform(
        contexts_of(states), chances.begin(),
        [next = states[2]](const Followers* context) { return context->chance_of(next, 1); });
    const double best = std::ranges::max(chances);
    const double vote = static_cast<double>(count) /
                        static_cast<double>(std::ranges::count(chances, best)) / unigrams.total;
    for (size_t order = 0; order < weights.size(); ++order)
      weights[order] += chances[order] == best ? vote : 0;
  }

  const auto add_row = [&](const Followers& bigram, const Followers& trigram) {
    constexpr double kUnseen = 1e-12;  // A known tag on a word of another case must stay possible.
    for (TagState next = 0; next < states_; ++next) {
      table_.push_back(static_cast<float>(std::log(kUnseen + weights[0] * unigrams.chance_of(next) +
                                                   weights[1] * bigram.chance_of(next) +
                                                   weights[2] * trigram.chance_of(next))));
    }
  };
  for (const Followers& bigram : bigrams) add_row(bigram, {});
  for (int64_t context = 0; context < states_ * states_; ++context)
    rows_.push_back(static_cast<int32_t>(context % states_));
  for (const auto& [context, trigram] : trigrams) {
    rows_.at(context) = static_cast<int32_t>(std::ssize(table_) / states_);
    add_row(bigrams[context % states_], trigram);
  }
}

}  // namespace tarjuma
