#pragma once

#include <filesystem>
#include <memory>

#include "datasets/prepare/workbench.h"

namespace tarjuma {

// Writes a corpus's stretches, in order, as folder/ROLE/NAME/*.h5.
class CorpusWriter {
 public:
  CorpusWriter(const CorpusOptions& options, const std::filesystem::path& folder,
               const Vocabulary& vocabulary, int64_t shard_tokens);

  void write(const EncodedStretch& stretch);
  // The result counts what was dropped, and lists no shards yet.
  Corpus finish() &&;

 private:
  void start_shard();

  const Vocabulary& vocabulary_;
  int64_t shard_tokens_;
  Corpus corpus_;
  std::filesystem::path folder_;
  std::unique_ptr<ShardWriter> writer_;
  int shards_ = 0;
};

}  // namespace tarjuma
