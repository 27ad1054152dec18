#include "datasets/prepare/corpus_writer.h"

#include "support/error.h"
#include "support/files.h"

namespace tarjuma {

CorpusWriter::CorpusWriter(const CorpusOptions& options, const fs::path& folder,
                           const Vocabulary& vocabulary, int64_t shard_tokens)
    : vocabulary_(vocabulary),
      shard_tokens_(shard_tokens),
      corpus_{.name = options.name,
              .role = options.role,
              .languages = options.languages,
              .weight = options.weight},
      folder_(folder / name_of(options.role) / options.name) {
  fs::create_directories(folder_);
}

void CorpusWriter::write(const EncodedStretch& stretch) {
  for (const auto& [verdict, count] : stretch.verdicts) {
    if (is_dropped(verdict)) corpus_.dropped[name_of(verdict)] += count;
    if (verdict == Verdict::cleaned) corpus_.cleaned += count;
  }
  // Shards end by content, not at the edge of a stretch, which depends on how the file was saved.
  const size_t size = stretch.sides[0].size();
  for (size_t begin = 0, end = 0; begin < size; begin = end) {
    if (!writer_ || writer_->tokens() >= shard_tokens_) start_shard();
    for (int64_t tokens = writer_->tokens(); end < size && tokens < shard_tokens_; ++end) {
      for (const Sentences& side : stretch.sides)
        tokens += side.offsets[end + 1] - side.offsets[end];
    }
    std::vector<Sentences> slices;
    for (const Sentences& side : stretch.sides) slices.push_back(side.select(begin, end));
    writer_->append(slices);
  }
}

Corpus CorpusWriter::finish() && {
  if (!writer_) throw InputError("no text is left in corpus {}", corpus_.summary());
  writer_->flush();
  return std::move(corpus_);
}

void CorpusWriter::start_shard() {
  if (writer_) writer_->flush();
  writer_.reset();
  writer_ = std::make_unique<ShardWriter>(folder_ / fmt::format("{:06}.h5", shards_++),
                                          corpus_.languages, vocabulary_);
}

}  // namespace tarjuma
