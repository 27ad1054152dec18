#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "datasets/factors/factoring.h"
#include "datasets/prepare/line_filter.h"
#include "datasets/prepare/options.h"
#include "datasets/vocabulary/learning.h"

namespace tarjuma {

// An even sample of one language's training text, of bounded size: the passages with the lowest
// random priorities.
class TextSample {
 public:
  struct Passage {
    uint64_t priority = 0;
    std::string text;
    const CorpusOptions* corpus = nullptr;
    size_t side = 0;
  };

  explicit TextSample(int64_t capacity) : capacity_(capacity) {}

  // `place` tells this line from all others of the language. A long line counts as several
  // passages.
  void offer(std::string_view line, uint64_t place, const CorpusOptions& corpus, size_t side);
  bool is_latin_script() const;
  LanguageSample count_words(const LineFilter& filter, const Factoring& factoring,
                             FactorCounts& factors) const;

 private:
  int64_t capacity_;
  int64_t offered_bytes_ = 0;
  int64_t held_bytes_ = 0;
  uint64_t threshold_ = UINT64_MAX;
  std::vector<Passage> heap_;
};

// A stretch of about a megabyte of one part of a corpus: the unit of encoding.
struct Stretch {
  size_t corpus = 0;
  size_t part = 0;
  int64_t first_line = 0;
  int64_t lines = 0;
};

// What a first pass over the text finds out.
struct Survey {
  std::map<std::string, TextSample> samples;
  std::vector<Stretch> stretches;  // All of the text, in order.
};

// Throws InputError for parallel files of unequal length, for files in another encoding, and for
// text that lacks the factors that it should come with.
Survey survey_text(const PrepareOptions& options, const Factoring& factoring, int threads);

}  // namespace tarjuma
