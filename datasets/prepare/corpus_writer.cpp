#include "datasets/prepare/corpus_writer.h"

#include <fcntl.h>

#include <utility>

#include "datasets/text/unicode.h"
#include "support/checksum.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma {

CorpusWriter::CorpusWriter(const CorpusOptions& options, const fs::path& folder,
                           const Vocabulary& vocabulary, const PrepareOptions& all)
    : options_(options),
      vocabulary_(vocabulary),
      shard_tokens_(all.shard_tokens),
      corpus_{.name = options.name,
              .role = options.role,
              .languages = options.languages,
              .weight = options.weight,
              .synthetic = options.synthetic},
      folder_(folder / name_of(options.role) / options.name),
      drops_duplicates_(!all.keeps_duplicates && options.role == Role::train &&
                        options.languages.size() == 2),
      list_(folder / kDroppedFile, O_WRONLY | O_CREAT | O_APPEND) {
  fs::create_directories(folder_);
  if (fs::is_empty(folder / kDroppedFile)) list_.write("file\tline\treason\ttext\tother side\n");
}

void CorpusWriter::write(const EncodedStretch& stretch, size_t part) {
  for (const auto& [verdict, count] : stretch.verdicts) {
    if (is_dropped(verdict)) corpus_.dropped[name_of(verdict)] += count;
    if (verdict == Verdict::cleaned) corpus_.cleaned += count;
  }
  const size_t sides = stretch.sides.size();
  const std::string file = excerpt_of(options_.parts[part][0].filename().string());
  std::string listed;
  auto dropped_text = stretch.dropped_text.begin();
  size_t unwritten = 0;
  size_t sentence = 0;
  for (const Row& row : stretch.rows) {
    std::array<std::string, 2> text;
    Verdict verdict = row.verdict;
    if (is_dropped(verdict)) {
      for (size_t side = 0; side < sides; ++side) text.at(side) = *dropped_text++;
    } else if (is_duplicate(stretch, sentence++)) {
      verdict = Verdict::duplicate;
      ++corpus_.dropped[name_of(verdict)];
      for (size_t side = 0; side < sides; ++side)
        text.at(side) = excerpt_of(vocabulary_.decode(stretch.sides[side].at(sentence - 1)));
      write_sentences(stretch, std::exchange(unwritten, sentence), sentence - 1);
    }
    if (is_dropped(verdict))
      listed +=
          fmt::format("{}\t{}\t{}\t{}\t{}\n", file, row.line, name_of(verdict), text[0], text[1]);
  }
  write_sentences(stretch, unwritten, stretch.sides[0].size());
  list_.write(listed);
}

bool CorpusWriter::is_duplicate(const EncodedStretch& stretch, size_t sentence) {
  constexpr size_t kMostRemembered = 2'000'000;  // So that memory does not grow with the corpus.
  if (!drops_duplicates_) return false;
  if (seen_.size() == kMostRemembered) seen_.clear();
  uint64_t hash = 0;
  for (const Sentences& side : stretch.sides) hash = hash_bytes(bytes_of(side.at(sentence)), hash);
  return !seen_.insert(hash).second;
}

// Shards end by content, not at the edge of a stretch, which depends on how the file was saved.
void CorpusWriter::write_sentences(const EncodedStretch& stretch, size_t first, size_t last) {
  for (size_t begin = first, end = first; begin < last; begin = end) {
    if (!writer_ || writer_->tokens() >= shard_tokens_) start_shard();
    for (int64_t tokens = writer_->tokens(); end < last && tokens < shard_tokens_; ++end) {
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
