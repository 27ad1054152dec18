#pragma once

#include <memory>
#include <mutex>

#include "datasets/prepare/options.h"
#include "datasets/text/line_reader.h"

namespace tarjuma {

// One language of one part of a corpus, whatever its files are.
std::unique_ptr<SegmentReader> open_side(const CorpusOptions& corpus, size_t part, size_t side);

// Sentences that are taken from a training corpus, for a valid or test set. The corpus's sentences
// are ranked by a hash of their text, and these are `count` of them from `first` on.
class HoldOut {
 public:
  HoldOut(CorpusOptions from, int64_t first_rank, int64_t wanted)
      : first(first_rank), count(wanted), from_(std::move(from)) {}

  struct Pair {
    int64_t line;
    std::vector<std::string> sides;
  };
  // Reads the corpus the first time. Throws InputError if they are over half of it.
  const std::vector<Pair>& pairs() const;

  const int64_t first;
  const int64_t count;

 private:
  CorpusOptions from_;
  mutable std::mutex mutex_;
  mutable std::vector<Pair> pairs_;
};

}  // namespace tarjuma
