#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "datasets/sampling/batch.h"
#include "datasets/sampling/options.h"
#include "datasets/shards/shard_cache.h"
#include "datasets/vocabulary/bpe_dropout.h"

namespace tarjuma {

// A corpus seen as the numbered examples of an objective.
class Source {
 public:
  // Windows of one side's tokens, for MLM and CLM.
  static Source stream(const PreparedData& data, const Corpus& corpus, size_t side, int64_t length);
  // </s> first </s> </s> second </s>, with positions that restart, for TLM.
  static Source pairs(const PreparedData& data, const Corpus& corpus);
  static Source translations(const PreparedData& data, const Corpus& corpus, size_t source_side);
  // Each sentence is its own source, marked as being in `from`, until it is noised or translated.
  // Of one that is longer than `length` with its two </s>, a random stretch is taken.
  static Source sentences(const PreparedData& data, const Corpus& corpus, size_t side,
                          const std::string& from, int64_t length);

  const Corpus& corpus() const { return *corpus_; }
  // "hi", or "hi-mr" if it has two.
  std::string language() const { return from_ == to_ ? to_ : from_ + "-" + to_; }
  const std::string& from() const { return from_; }
  const std::string& to() const { return to_; }
  bool serves(Objective objective) const {
    return objective_ == (objective == Objective::clm ? Objective::mlm : objective);
  }
  int64_t examples() const { return first_examples_.back(); }
  int64_t size(SizeUnit unit) const;
  // Upper bounds for any example's tokens, and for its positions.
  int64_t longest_sequence() const;
  int64_t positions() const { return positions_; }
  // Of a sentence, in the language that it is translated from or into.
  double mean_pieces(const std::string& language) const;

  // Dropout leaves streams and true factors alone, and never takes a sentence past `positions`.
  Sequence read(int64_t example, ShardCache& cache, Random& random,
                const BpeDropout* dropout = nullptr) const;

 private:
  Source(const PreparedData& data, const Corpus& corpus, Objective objective,
         std::vector<size_t> sides, int64_t window);

  Sentence read_window(const Shard& shard, int64_t index, ShardCache& cache) const;
  Sentence read_sentence(const Shard& shard, size_t side, int64_t index, ShardCache& cache,
                         Random& random, const BpeDropout* dropout) const;

  const PreparedData* data_;
  const Corpus* corpus_;
  Objective objective_;
  std::vector<size_t> sides_;
  int64_t window_;  // Zero for whole sentences.
  int64_t positions_;
  std::string from_;
  std::string to_;
  std::vector<int64_t> first_examples_{0};  // Of each shard, and then the total.
};

}  // namespace tarjuma
