#include "trainer/score/scorer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "datasets/text/unicode.h"
#include "support/random.h"
#include "trainer/kernels/cpu/threads.h"
#include "trainer/score/ngram_metrics.h"
#include "trainer/score/ribes.h"
#include "trainer/score/ter.h"

namespace tarjuma {
namespace {

Segment words_of(std::span<const std::string_view> lines, const auto& prepare,
                 decltype(split_words)* split = split_words) {
  std::vector<std::string> prepared(lines.size());
  std::vector<std::vector<std::string_view>> words;
  for (size_t i = 0; i < lines.size(); ++i) words.push_back(split(prepared[i] = prepare(lines[i])));
  return Segment::of_words(words);
}

}  // namespace

Scored::Scored(Metric metric, std::vector<Statistics> segments)
    : metric_(metric), segments_(std::move(segments)) {}

double Scored::score_of(size_t count, const auto& segment_at) const {
  constexpr std::array kFormulas{bleu,           chrf,     chrf, ter, ribes, overlap_precision,
                                 overlap_recall, overlap_f};
  Statistics sums(segments_[0].size());
  for (size_t i = 0; i < count; ++i) {
    std::ranges::transform(sums, segments_[segment_at(i)], sums.begin(), std::plus());
  }
  return kFormulas[static_cast<size_t>(metric_)](sums);
}

double Scored::score() const { return score_of(segments_.size(), std::identity()); }

double Scored::score(std::span<const size_t> segments) const {
  return score_of(segments.size(), [&](size_t i) { return segments[i]; });
}

std::vector<double> Scored::resample(int64_t samples) const {
  std::vector<double> scores(samples);
  cpu::for_each_task(samples, [&](int64_t sample) {
    Random random(Key(12345).with(sample));
    scores[sample] = score_of(segments_.size(),
                              [&](size_t /*i*/) { return random.below(std::ssize(segments_)); });
  });
  return scores;
}

Scorer::Scorer(std::vector<std::vector<std::string>> references, Tokeniser tokeniser)
    : references_(std::move(references)), tokeniser_(tokeniser) {}

Scored Scorer::compare(Metric metric, std::span<const std::string> hypotheses) const {
  std::vector<Statistics> segments(hypotheses.size());
  cpu::for_each_task(std::ssize(segments), [&](int64_t line) {
    std::vector<std::string_view> lines{hypotheses[line]};
    for (const auto& reference : references_) lines.emplace_back(reference.at(line));
    segments[line] = statistics(metric, lines);
  });
  return {metric, std::move(segments)};
}

Statistics Scorer::statistics(Metric metric, std::span<const std::string_view> lines) const {
  const auto tokenised = [&](std::string_view line) { return tokenise(line, tokeniser_); };
  switch (metric) {
    case Metric::bleu:
      return bleu_statistics(words_of(lines, tokenised));
    case Metric::chrf:
      return chrf_statistics(Segment::of_characters(lines));
    case Metric::chrf_plus: {
      const Segment words = words_of(lines, std::identity(), split_words_and_marks);
      return chrf_statistics(Segment::of_characters(lines), &words);
    }
    case Metric::ter:
      return ter_statistics(words_of(lines, to_lower));
    case Metric::ribes:
      return ribes_statistics(words_of(lines, to_lower));
    default:
      return overlap_statistics(words_of(lines, tokenised));
  }
}

std::string Scorer::signature(Metric metric) const {
  constexpr std::string_view kOverlap = "case:mixed|tok:{}|nw:4";
  constexpr std::array<std::string_view, kMetrics.size()> kSettings{
      "case:mixed|eff:no|tok:{}|smooth:exp",
      "case:mixed|eff:yes|nc:6|nw:0|space:no",
      "case:mixed|eff:yes|nc:6|nw:2|space:no",
      "case:lc|tok:tercom|norm:no|punct:yes|asian:no",
      "case:lc|tok:none|alpha:0.25|beta:0.10",
      kOverlap,
      kOverlap,
      kOverlap};
  const std::string settings = fmt::format(fmt::runtime(kSettings[static_cast<size_t>(metric)]),
                                           kTokeniserNames[static_cast<size_t>(tokeniser_)]);
  return fmt::format("nrefs:{}|{}|version:tarjuma-" TARJUMA_VERSION, references_.size(), settings);
}

double confidence_margin(std::vector<double> samples) {
  std::ranges::sort(samples);
  const size_t tail = samples.size() / 40;
  return (samples[samples.size() - 1 - tail] - samples[tail]) / 2;
}

double p_value(double difference, std::span<const double> first, std::span<const double> second) {
  if (difference == 0) return 1;
  std::vector<double> gaps;
  for (size_t i = 0; i < first.size(); ++i) gaps.push_back(std::abs(first[i] - second[i]));
  const auto samples = static_cast<double>(gaps.size());
  const double mean = std::accumulate(gaps.begin(), gaps.end(), 0.0) / samples;
  const auto as_large =
      std::ranges::count_if(gaps, [&](double gap) { return gap - mean > std::abs(difference); });
  return static_cast<double>(as_large + 1) / (samples + 1);
}

}  // namespace tarjuma
