#include "datasets/prepare/drift.h"

#include <algorithm>
#include <cmath>

namespace tarjuma {
namespace {

constexpr int64_t kWindow = 50;
constexpr int64_t kLargestShift = 20;
constexpr double kUnrelated = 0.35;
constexpr double kRelated = 0.65;

class LogLengths {
 public:
  explicit LogLengths(std::span<const PairLengths> pairs) : size_(std::ssize(pairs)) {
    for (const PairLengths& pair : pairs) {
      logs_.push_back(
          {std::log(static_cast<float>(pair[0] + 10)), std::log(static_cast<float>(pair[1] + 10))});
      offset_ += (logs_.back()[1] - logs_.back()[0]) / static_cast<double>(size_);
    }
  }

  double correlation(int64_t begin, int64_t shift) const {
    double sum_x = 0;
    double sum_y = 0;
    double sum_xx = 0;
    double sum_yy = 0;
    double sum_xy = 0;
    for (int64_t i = begin; i < begin + kWindow; ++i) {
      const double x = logs_[i][0];
      const double y = second(i + shift);
      sum_x += x;
      sum_y += y;
      sum_xx += x * x;
      sum_yy += y * y;
      sum_xy += x * y;
    }
    const double spread = (kWindow * sum_xx - sum_x * sum_x) * (kWindow * sum_yy - sum_y * sum_y);
    return spread > 1e-3 ? (kWindow * sum_xy - sum_x * sum_y) / std::sqrt(spread) : 0;
  }

  // The place near `guess` that best parts pairs with one shift from pairs with another.
  int64_t edge(int64_t guess, int64_t shift_before, int64_t shift_after) const {
    const auto misfit = [&](int64_t i, int64_t shift) {
      return std::abs(second(i + shift) - logs_[i][0] - offset_);
    };
    int64_t best = std::max<int64_t>(guess - 2 * kWindow, 0);
    double gain = 0;
    double most = 0;
    for (int64_t i = best; i < std::min(guess + 2 * kWindow, size_); ++i) {
      gain += misfit(i, shift_after) - misfit(i, shift_before);
      if (gain <= most) continue;
      most = gain;
      best = i + 1;
    }
    return best;
  }

 private:
  double second(int64_t i) const { return logs_[std::clamp<int64_t>(i, 0, size_ - 1)][1]; }

  int64_t size_;
  std::vector<std::array<float, 2>> logs_;
  double offset_ = 0;
};

// Zero if none fits.
int64_t best_shift(const LogLengths& lengths, int64_t begin) {
  int64_t best = 0;
  double highest = kRelated;
  for (int64_t shift = -kLargestShift; shift <= kLargestShift; ++shift) {
    const double correlation = lengths.correlation(begin, shift);
    if (correlation <= highest) continue;
    highest = correlation;
    best = shift;
  }
  return best;
}

}  // namespace

std::vector<Drift> find_drifts(std::span<const PairLengths> pairs) {
  const LogLengths lengths(pairs);
  const int64_t size = std::ssize(pairs);
  std::vector<Drift> drifts;
  for (int64_t begin = 0; begin + kWindow <= size; begin += kWindow) {
    const int64_t shift =
        lengths.correlation(begin, 0) < kUnrelated ? best_shift(lengths, begin) : 0;
    if (shift == 0) continue;
    int64_t end = begin + kWindow;
    int64_t last_shift = shift;
    for (; end + kWindow <= size && lengths.correlation(end, 0) < kRelated; end += kWindow) {
      if (const int64_t next = best_shift(lengths, end); next != 0) last_shift = next;
    }
    drifts.push_back({lengths.edge(begin, 0, shift),
                      end + kWindow > size ? size : lengths.edge(end, last_shift, 0), shift});
    begin = end - kWindow;
  }
  std::erase_if(drifts, [](const Drift& drift) { return drift.end - drift.begin < kWindow / 2; });
  return drifts;
}

}  // namespace tarjuma
