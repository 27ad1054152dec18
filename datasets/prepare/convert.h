#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "datasets/prepare/line_filter.h"
#include "datasets/prepare/options.h"
#include "datasets/vocabulary/vocabulary.h"
#include "support/progress.h"

namespace tarjuma {

// Turns text into shards. Blocks of lines are filtered and encoded on all threads and written in
// order, so the shards do not depend on the number of threads.
class Converter {
 public:
  // `lines` is the length of all corpora, for the progress bar.
  Converter(const PrepareOptions& options, const LineFilter& filter, const Vocabulary& vocabulary,
            int threads, int64_t lines);

  // Writes folder/ROLE/NAME/*.h5. The result counts what was dropped, and lists no shards yet.
  Corpus convert(const CorpusOptions& corpus, const std::filesystem::path& folder);

 private:
  struct TextBlock;
  struct EncodedBlock;
  class Output;

  EncodedBlock encode(const CorpusOptions& corpus, const TextBlock& block,
                      CachedEncoder& encoder) const;
  void report_progress(int64_t lines);

  const PrepareOptions& options_;
  const LineFilter& filter_;
  const Vocabulary& vocabulary_;
  std::vector<CachedEncoder> encoders_;
  int64_t total_lines_;
  int64_t lines_done_ = 0;
  Stopwatch since_report_;
};

}  // namespace tarjuma
