#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trainer/score/segment.h"
#include "trainer/score/tokenise.h"

namespace tarjuma {

enum class Metric : uint8_t { bleu, chrf, chrf_plus, ter, ribes, precision, recall, f };
constexpr std::array kMetrics{Metric::bleu,  Metric::chrf,      Metric::chrf_plus, Metric::ter,
                              Metric::ribes, Metric::precision, Metric::recall,    Metric::f};
constexpr std::array<std::string_view, 8> kMetricNames{"bleu",  "chrf",      "chrf++", "ter",
                                                       "ribes", "precision", "recall", "f"};
constexpr std::string_view name_of(Metric metric) {
  return kMetricNames[static_cast<size_t>(metric)];
}

// One system's statistics for one metric, by segment.
class Scored {
 public:
  Scored(Metric metric, std::vector<Statistics> segments);

  double score() const;
  double score(std::span<const size_t> segments) const;
  // The scores of test sets drawn with replacement. All systems get the same draws.
  std::vector<double> resample(int64_t samples) const;

 private:
  double score_of(size_t count, const auto& segment_at) const;

  Metric metric_;
  std::vector<Statistics> segments_;
};

// Scores translations against references that all have their number of lines, which is not zero.
class Scorer {
 public:
  Scorer(std::vector<std::vector<std::string>> references, Tokeniser tokeniser);

  Scored compare(Metric metric, std::span<const std::string> hypotheses) const;
  // The settings behind a score, in sacreBLEU's terms.
  std::string signature(Metric metric) const;

 private:
  Statistics statistics(Metric metric, std::span<const std::string_view> lines) const;

  std::vector<std::vector<std::string>> references_;
  Tokeniser tokeniser_;
};

// Half the width of the 95% confidence interval.
double confidence_margin(std::vector<double> samples);
// The paired bootstrap's chance of so large a difference between systems that are equally good.
double p_value(double difference, std::span<const double> first, std::span<const double> second);

}  // namespace tarjuma
