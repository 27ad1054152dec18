#include "trainer/score/ngram_metrics.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tarjuma {
namespace {

constexpr int kWordOrders = 4;

// The statistics of each order, which lie end to end.
enum Count : uint8_t { kInHypothesis, kInReference, kShared, kCounts };

// The longest n-gram at each place, packed into one number. Sorted once, they are sorted for every
// shorter order too.
class Ngrams {
 public:
  Ngrams(const Symbols& symbols, int orders) : orders_(orders), bits_(126 / orders) {
    for (size_t start = 0; start < symbols.size(); ++start) {
      Packed& packed = sorted_.emplace_back();
      for (size_t i = start; i < start + orders; ++i) {
        packed = packed << bits_ | (i < symbols.size() ? symbols[i] : 0);
      }
    }
    std::ranges::sort(sorted_);
  }

  double count(int order) const {
    return static_cast<double>(std::max<int64_t>(std::ssize(sorted_) - order + 1, 0));
  }

  // Each n-gram counts at most as often as any one reference has it.
  double shared_with(std::span<const Ngrams> references, int order) const {
    std::vector<size_t> places(references.size());
    size_t shared = 0;
    for (size_t place = 0; place < sorted_.size();) {
      const Packed ngram = prefix(place, order);
      const size_t own = pass_over(ngram, order, place);
      if ((ngram & ((Packed{1} << bits_) - 1)) == 0) continue;  // It runs past the line's end.
      size_t most = 0;
      for (size_t i = 0; i < references.size(); ++i) {
        most = std::max(most, references[i].pass_over(ngram, order, places[i]));
      }
      shared += std::min(own, most);
    }
    return static_cast<double>(shared);
  }

 private:
  using Packed = __uint128_t;

  Packed prefix(size_t place, int order) const {
    return sorted_[place] >> (bits_ * (orders_ - order));
  }

  // Moves `place` beyond the n-gram, and returns how often it occurs.
  size_t pass_over(Packed ngram, int order, size_t& place) const {
    size_t count = 0;
    for (; place < sorted_.size() && prefix(place, order) <= ngram; ++place) {
      count += prefix(place, order) == ngram ? 1 : 0;
    }
    return count;
  }

  int orders_;
  int bits_;
  std::vector<Packed> sorted_;
};

// Adds the counts of each order to the statistics of each reference.
void count_by_reference(const Segment& segment, int orders, std::vector<Statistics>& all) {
  const Ngrams hypothesis(segment.hypothesis, orders);
  all.resize(segment.references.size());
  for (size_t i = 0; i < all.size(); ++i) {
    const Ngrams reference(segment.references[i], orders);
    for (int order = 1; order <= orders; ++order) {
      all[i].insert(all[i].end(), {hypothesis.count(order), reference.count(order),
                                   hypothesis.shared_with({&reference, 1}, order)});
    }
  }
}

double f_score(double precision, double recall, double beta) {
  const double sum = beta * beta * precision + recall;
  return sum > 0 ? (1 + beta * beta) * precision * recall / sum : 0;
}

double mean_share(std::span<const double> sums, Count of) {
  double total = 0;
  for (size_t at = 0; at < sums.size(); at += kCounts) {
    total += sums[at + kShared] / std::max(sums[at + of], 1.0);
  }
  return 100 * total / kWordOrders;
}

}  // namespace

Statistics bleu_statistics(const Segment& words) {
  const Ngrams hypothesis(words.hypothesis, kWordOrders);
  std::vector<Ngrams> references;
  for (const Symbols& reference : words.references) references.emplace_back(reference, kWordOrders);
  const auto closest = std::ranges::min_element(references, {}, [&](const Ngrams& reference) {
    return std::pair(std::abs(reference.count(1) - hypothesis.count(1)), reference.count(1));
  });
  Statistics counts;
  for (int order = 1; order <= kWordOrders; ++order) {
    counts.insert(counts.end(), {hypothesis.count(order), closest->count(order),
                                 hypothesis.shared_with(references, order)});
  }
  return counts;
}

double bleu(std::span<const double> sums) {
  if (sums[kShared] == 0 || sums.last(kCounts)[kInHypothesis] == 0) return 0;
  double logarithm = std::min(0.0, 1 - sums[kInReference] / sums[kInHypothesis]);
  double stand_in = 1;  // For an order with no match: a half, then a quarter.
  for (size_t at = 0; at < sums.size(); at += kCounts) {
    const double shared = sums[at + kShared] > 0 ? sums[at + kShared] : stand_in /= 2;
    logarithm += std::log(shared / sums[at + kInHypothesis]) / kWordOrders;
  }
  return 100 * std::exp(logarithm);
}

Statistics chrf_statistics(const Segment& characters, const Segment* words) {
  std::vector<Statistics> all;
  count_by_reference(characters, 6, all);
  if (words != nullptr) count_by_reference(*words, 2, all);
  Statistics best = *std::ranges::max_element(all, {}, chrf);
  for (size_t at = 0; at < best.size(); at += kCounts) {
    if (best[at + kInReference] == 0) best[at + kInHypothesis] = 0;
  }
  return best;
}

double chrf(std::span<const double> sums) {
  double precision = 0;
  double recall = 0;
  double orders = 0;
  for (size_t at = 0; at < sums.size(); at += kCounts) {
    if (sums[at + kInHypothesis] == 0 || sums[at + kInReference] == 0) continue;
    precision += sums[at + kShared] / sums[at + kInHypothesis];
    recall += sums[at + kShared] / sums[at + kInReference];
    ++orders;
  }
  return orders > 0 ? 100 * f_score(precision / orders, recall / orders, 2) : 0;
}

Statistics overlap_statistics(const Segment& words) {
  std::vector<Statistics> all;
  count_by_reference(words, kWordOrders, all);
  return *std::ranges::max_element(all, {}, overlap_f);
}

double overlap_precision(std::span<const double> sums) { return mean_share(sums, kInHypothesis); }

double overlap_recall(std::span<const double> sums) { return mean_share(sums, kInReference); }

double overlap_f(std::span<const double> sums) {
  return f_score(overlap_precision(sums), overlap_recall(sums), 1);
}

}  // namespace tarjuma
