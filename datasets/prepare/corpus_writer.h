#pragma once

#include <filesystem>
#include <memory>
#include <unordered_set>

#include "datasets/prepare/workbench.h"
#include "support/files.h"

namespace tarjuma {

constexpr std::string_view kDroppedFile = "dropped.tsv";

// Writes a corpus's stretches, in order, as folder/ROLE/NAME/*.h5, less duplicate pairs. It adds
// what was dropped to the folder's list.
class CorpusWriter {
 public:
  CorpusWriter(const CorpusOptions& options, const std::filesystem::path& folder,
               const Vocabulary& vocabulary, const PrepareOptions& all);

  void write(const EncodedStretch& stretch, size_t part);
  // The result counts what was dropped, and lists no shards yet.
  Corpus finish() &&;

 private:
  bool is_duplicate(const EncodedStretch& stretch, size_t sentence);
  void write_sentences(const EncodedStretch& stretch, size_t first, size_t last);
  void start_shard();

  const CorpusOptions& options_;

  const Vocabulary& vocabulary_;
  int64_t shard_tokens_;
  Corpus corpus_;
  std::filesystem::path folder_;
  std::unique_ptr<ShardWriter> writer_;
  int shards_ = 0;
  bool drops_duplicates_;
  std::unordered_set<uint64_t> seen_;
  Descriptor list_;
};

}  // namespace tarjuma
