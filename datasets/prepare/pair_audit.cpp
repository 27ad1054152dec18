#include "datasets/prepare/pair_audit.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "datasets/text/languages.h"
#include "support/error.h"

namespace tarjuma {
namespace {

// One pair may be a quotation or a list of names, so no fewer than three make a run.
constexpr double kMostFromAPair = 20;
constexpr double kEnoughEvidence = 55;

std::vector<float> leanings_of(const PieceCounts& counts, const std::vector<std::string>& languages,
                               size_t pieces) {
  std::vector<float> leanings(pieces);
  if (!counts.contains(languages[0]) || !counts.contains(languages[1])) return leanings;
  const std::vector<int64_t>& first = counts.at(languages[0]);
  const std::vector<int64_t>& second = counts.at(languages[1]);
  const double first_total = std::accumulate(first.begin(), first.end(), 1.0);
  const double second_total = std::accumulate(second.begin(), second.end(), 1.0);
  const double floor = 5 / std::min(first_total, second_total);  // A rare piece says little.
  for (size_t piece = 0; piece < pieces; ++piece) {
    leanings[piece] =
        static_cast<float>(std::log((static_cast<double>(first[piece]) / first_total + floor) /
                                    (static_cast<double>(second[piece]) / second_total + floor)));
  }
  return leanings;
}

}  // namespace

PairAudit::PairAudit(const CorpusOptions& corpus, size_t part, const Vocabulary& vocabulary,
                     const PieceCounts& counts)
    : corpus_(corpus),
      files_(corpus.parts[part]),
      vocabulary_(vocabulary),
      place_(files_[0] == files_[1]
                 ? files_[0].string()
                 : fmt::format("{} and {}", files_[0].string(), files_[1].string())),
      leanings_(leanings_of(counts, corpus.languages, vocabulary.size())) {}

void PairAudit::add(const EncodedStretch& stretch) {
  constexpr int64_t kSampleEvery = 16;
  constexpr size_t kSampleBytes = 1 << 16;
  size_t kept = 0;
  for (const Row& row : stretch.rows) {
    lines_.push_back(row.line);
    lengths_.push_back(row.bytes);
    if (is_dropped(row.verdict)) continue;
    double evidence = 0;
    for (size_t side = 0; side < 2; ++side) {
      const std::span<const Token> pieces = stretch.sides[side].at(kept);
      for (const Token piece : pieces) evidence += side == 0 ? -leanings_[piece] : leanings_[piece];
      if (pairs_ % kSampleEvery == 0 && samples_.at(side).size() < kSampleBytes)
        samples_.at(side) += vocabulary_.decode(pieces);
    }
    weigh(row.line, std::clamp(evidence, -kMostFromAPair, kMostFromAPair));
    ++kept;
    ++pairs_;
  }
  if (std::ssize(lines_) >= kMostPairsCompared) look_for_drift();
}

void PairAudit::weigh(int64_t line, double evidence) {
  if (run_.seen++ == 0) run_.first_line = line;
  run_.evidence += evidence;
  if (run_.evidence > run_.strongest) {
    run_.strongest = run_.evidence;
    run_.last_line = line;
    run_.pairs = run_.seen;
  }
  if (run_.evidence <= std::max(0.0, run_.strongest - kEnoughEvidence)) end_run();
}

void PairAudit::end_run() {
  const Run run = std::exchange(run_, {});
  if (run.strongest < kEnoughEvidence || run.strongest < 3 * static_cast<double>(run.pairs)) return;
  swapped_ += run.pairs;
  notices_.push_back(fmt::format("{}: lines {} to {} seem to have {} and {} swapped", place_,
                                 run.first_line, run.last_line, corpus_.languages[0],
                                 corpus_.languages[1]));
}

void PairAudit::look_for_drift() {
  for (const auto [begin, end, shift] : find_drifts(lengths_)) {
    notices_.push_back(fmt::format(
        "{}: from near line {} to near line {} the two sides seem out of alignment: {} starts {} "
        "line{} {} {}",
        place_, lines_[begin], lines_[end - 1], corpus_.languages[1], std::abs(shift),
        std::abs(shift) == 1 ? "" : "s", shift > 0 ? "after" : "before", corpus_.languages[0]));
  }
  lines_.clear();
  lengths_.clear();
}

bool PairAudit::has_scripts_exchanged() const {
  const std::string first = usual_script(corpus_.languages[0]);
  const std::string second = usual_script(corpus_.languages[1]);
  return first != second && !first.empty() && !second.empty() &&
         commonest_script(samples_[0]) == second && commonest_script(samples_[1]) == first;
}

std::vector<std::string> PairAudit::finish() && {
  end_run();
  const int64_t last_line = lines_.empty() ? pairs_ : lines_.back();
  for (size_t side = 0; side < 2; ++side) {
    const std::string& sample = samples_.at(side);
    if (std::ranges::count(sample, '?') <= std::ssize(sample) / 2) continue;
    throw InputError(
        "{}: its {} text is mostly question marks, so it was saved in an encoding that lacks its "
        "letters. Save the original as UTF-8",
        files_[side].string(), corpus_.languages[side]);
  }
  const bool by_script = has_scripts_exchanged();
  if (by_script || (pairs_ >= 20 && swapped_ > pairs_ * 9 / 10)) {
    throw InputError(
        "{}: lines 1 to {} have {} and {} swapped, {}. Exchange the two in the recipe", place_,
        last_line, corpus_.languages[0], corpus_.languages[1],
        by_script ? "to judge by their scripts" : "unless most of the training text has");
  }
  look_for_drift();
  return std::move(notices_);
}

}  // namespace tarjuma
