#include "trainer/decode/beam.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tarjuma {
namespace {

// `length` counts </s>.
double length_divisor(const SearchOptions& options, size_t length) {
  const auto count = static_cast<double>(length);
  return std::pow(options.length_penalty == LengthPenalty::xlm ? count : (5 + count) / 6,
                  options.alpha);
}

}  // namespace

Beam::Beam(const Request& request, const SearchOptions& options, Token end_of_sentence)
    : request_(&request), options_(options), end_of_sentence_(end_of_sentence) {}

std::optional<Token> Beam::forced_piece() const {
  const int64_t length = std::ssize(live_[0].pieces);
  if (const auto& given = request_->given) {
    return length < std::ssize(*given) ? (*given)[length] : end_of_sentence_;
  }
  if (length >= request_->most_pieces) return end_of_sentence_;
  return std::nullopt;
}

std::vector<int32_t> Beam::advance(std::vector<Candidate> candidates,
                                   std::span<const float> coverage) {
  for (Candidate& candidate : candidates)
    candidate.log_probability += live_[candidate.row].log_probability;
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::log_probability);
  const double divisor = length_divisor(options_, live_[0].pieces.size() + 1);
  Hypotheses next;
  std::vector<int32_t> parents;
  for (int64_t place = 0; place < std::ssize(candidates) && std::ssize(next) < options_.beam;
       ++place) {
    const auto [row, piece, log_probability] = candidates[place];
    Hypothesis hypothesis{live_[row].pieces, log_probability,
                          log_probability / divisor + options_.coverage_penalty * coverage[row]};
    if (piece != end_of_sentence_) {
      hypothesis.pieces.push_back(piece);
      next.push_back(std::move(hypothesis));
      parents.push_back(row);
    } else if (place < options_.beam) {
      ended_.push_back(std::move(hypothesis));
    }
  }
  // A few poor hypotheses that end early must not stop a good one that is still going.
  const auto best_of = [](const Hypotheses& all) {
    return std::ranges::max_element(all, {}, &Hypothesis::score)->score;
  };
  if (std::ssize(ended_) >= options_.beam && (next.empty() || best_of(next) <= best_of(ended_))) {
    next.clear();
    parents.clear();
  }
  live_ = std::move(next);
  return parents;
}

Hypotheses Beam::finish() && {
  std::ranges::stable_sort(ended_, std::greater(), &Hypothesis::score);
  ended_.resize(std::min<size_t>(ended_.size(), options_.beam));
  return std::move(ended_);
}

}  // namespace tarjuma
