#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "datasets/sampling/batch.h"
#include "datasets/sampling/options.h"
#include "datasets/shards/shard_cache.h"

namespace tarjuma {

// A corpus seen as numbered examples: windows of one language's token stream, or sentence pairs.
class Source {
 public:
  static Source stream(const PreparedData& data, const Corpus& corpus, size_t side, int64_t length);
  static Source pairs(const PreparedData& data, const Corpus& corpus);

  const Corpus& corpus() const { return *corpus_; }
  // "hi", or "hi-mr" for pairs.
  const std::string& language() const { return language_; }
  bool serves(Objective objective) const { return (objective == Objective::tlm) == has_pairs(); }
  int64_t examples() const { return first_examples_.back(); }
  int64_t size(SizeUnit unit) const;
  // Upper bounds for any example's tokens, and for its positions.
  int64_t longest_sequence() const { return has_pairs() ? 2 * positions() : positions(); }
  int64_t positions() const;

  // A pair reads </s> first </s> </s> second </s>, and its positions restart with the second half.
  Sequence read(int64_t example, ShardCache& cache) const;

 private:
  Source(const PreparedData& data, const Corpus& corpus, std::vector<size_t> sides, int64_t window);

  bool has_pairs() const { return sides_.size() == 2; }

  const PreparedData* data_;
  const Corpus* corpus_;
  std::vector<size_t> sides_;
  int64_t window_;
  std::string language_;
  std::vector<int64_t> first_examples_{0};  // Of each shard, and then the total.
};

// The sources of the corpora with this role that the stage's objectives can read.
// Streams come from monolingual text and from either side of parallel text.
std::vector<Source> find_sources(const PreparedData& data, Role role,
                                 const SamplingOptions& options);

}  // namespace tarjuma
