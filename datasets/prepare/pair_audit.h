#pragma once

#include <string>
#include <vector>

#include "datasets/prepare/workbench.h"
#include "datasets/shards/manifest.h"

namespace tarjuma {

// Looks through one part of a parallel corpus for swapped sides and for drift.
class PairAudit {
 public:
  // `counts` are those of all training text.
  PairAudit(const CorpusOptions& corpus, size_t part, const Vocabulary& vocabulary,
            const PieceCounts& counts);

  // In order.
  void add(const EncodedStretch& stretch);
  // What was noticed, with files and lines. Throws InputError if the whole part is swapped.
  std::vector<std::string> finish() &&;

 private:
  // Pairs in a row that read better with their languages exchanged.
  struct Run {
    int64_t first_line = 0;
    int64_t last_line = 0;
    int64_t pairs = 0;     // Up to the last line,
    int64_t seen = 0;      // and up to now.
    double evidence = 0;   // Now,
    double strongest = 0;  // and at the last line.
  };

  void weigh(int64_t line, double evidence);
  void end_run();
  void look_for_drift();
  bool has_scripts_exchanged() const;

  const CorpusOptions& corpus_;
  const AlignedFiles& files_;
  const Vocabulary& vocabulary_;
  std::string place_;
  std::vector<float> leanings_;  // By piece: the log odds of the first language against the second.
  std::array<std::string, 2> samples_;
  Run run_;
  int64_t pairs_ = 0;
  int64_t swapped_ = 0;
  std::vector<int64_t> lines_;
  std::vector<PairLengths> lengths_;
  std::vector<std::string> notices_;
};

}  // namespace tarjuma
