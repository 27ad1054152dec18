#include "datasets/sampling/masking.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "datasets/sampling/noise.h"

namespace tarjuma {
namespace {

void predict_next_tokens(Sequence& sequence) {
  sequence.targets.assign(sequence.tokens.begin() + 1, sequence.tokens.end());
  sequence.predicted.resize(sequence.targets.size());
  std::ranges::iota(sequence.predicted, 0);
}

}  // namespace

Masker Masker::for_training(const PreparedData& data, MaskingOptions options, NoiseOptions noise) {
  return {data, options, noise, false};
}

Masker Masker::for_validation(const PreparedData& data) { return {data, {.alpha = 0}, {}, true}; }

Masker::Masker(const PreparedData& data, MaskingOptions options, NoiseOptions noise,
               bool always_mask)
    : rate_(options.rate),
      noise_(noise),
      always_mask_(always_mask),
      mask_(data.vocabulary.mask()),
      weights_(data.vocabulary.size()) {
  for (Token piece = 0; piece < data.vocabulary.size(); ++piece) {
    if (data.vocabulary.is_special(piece)) continue;
    int64_t count = 0;
    for (const auto& [language, counts] : data.piece_counts) count += counts[piece];
    weights_[piece] = std::pow(static_cast<double>(std::max<int64_t>(count, 1)), -options.alpha);
  }
}

void Masker::apply(Objective objective, Sequence& sequence, Random& random) const {
  if (objective == Objective::denoise) {
    sequence.source = add_noise(sequence.source, noise_, mask_, random);
  }
  if (has_source(objective)) {
    if (noise_.word_dropout == 0) return;
    std::span source(sequence.source.tokens);
    // In back-translation, the source has yet to be made from this copy of the target.
    if (objective != Objective::backtranslate)
      mask_some(source.subspan(1, source.size() - 2), noise_.word_dropout, mask_, random);
    mask_some(std::span(sequence.tokens).subspan(1), noise_.word_dropout, mask_, random);
    return;
  }
  if (objective == Objective::clm) {
    predict_next_tokens(sequence);
    return;
  }
  sequence.predicted = choose(sequence.tokens, random);
  for (const int32_t index : sequence.predicted) {
    Token& token = sequence.tokens[index];
    sequence.targets.push_back(token);
    const double fate = always_mask_ ? 0 : random.uniform();
    if (fate < 0.8) {
      token = mask_;
    } else if (fate < 0.9) {
      token = static_cast<Token>(random.below(std::ssize(weights_)));
    }
  }
}

// A weighted draw without replacement: each place waits an exponential time at its weight's rate,
// and the first to arrive are chosen. As in XLM, the first place is never chosen.
std::vector<int32_t> Masker::choose(const std::vector<Token>& tokens, Random& random) const {
  std::vector<std::pair<double, int32_t>> arrivals;
  for (int32_t index = 1; index < std::ssize(tokens); ++index) {
    const double weight = weights_[tokens[index]];
    if (weight > 0) arrivals.emplace_back(-std::log(random.uniform()) / weight, index);
  }
  // Rounding at random keeps the rate exact for short sequences too.
  const auto wanted =
      static_cast<int64_t>(rate_ * static_cast<double>(tokens.size()) + random.uniform());
  const auto end = arrivals.begin() + std::min(std::max<int64_t>(wanted, 1), std::ssize(arrivals));
  std::nth_element(arrivals.begin(), end, arrivals.end());
  std::vector<int32_t> chosen;
  std::transform(arrivals.begin(), end, std::back_inserter(chosen),
                 [](const auto& arrival) { return arrival.second; });
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace tarjuma
