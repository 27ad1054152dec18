#include "datasets/shards/indexing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "datasets/factors/factoring.h"
#include "datasets/shards/shard_file.h"
#include "support/checksum.h"
#include "support/error.h"
#include "support/files.h"
#include "support/random.h"
#include "support/stop.h"

namespace tarjuma {
namespace {

// Walks through one array from its start, hashing what it reads.
class ArrayWalk {
 public:
  ArrayWalk(const ShardReader& reader, size_t side, Array array)
      : reader_(reader), side_(side), array_(array) {}

  int32_t next() {
    if (position_ == chunk_.size()) {
      stop_if_requested();
      chunk_ = reader_.read_chunk(side_, array_, chunks_read_++);
      hash_ = hash_bytes(bytes_of<int32_t>(chunk_), hash_);
      position_ = 0;
    }
    return chunk_[position_++];
  }
  uint64_t hash() const { return hash_; }

 private:
  const ShardReader& reader_;
  size_t side_;
  Array array_;
  std::vector<int32_t> chunk_;
  size_t position_ = 0;
  int64_t chunks_read_ = 0;
  uint64_t hash_ = 0;
};

// Adds one language to `shard`. Returns its hash.
uint64_t scan_side(const ShardReader& reader, size_t side, const std::string& where,
                   const Vocabulary& vocabulary, Shard& shard, std::vector<int64_t>& counts) {
  const int64_t length = reader.length(side, Array::tokens);
  ArrayWalk offsets(reader, side, Array::offsets);
  ArrayWalk tokens(reader, side, Array::tokens);
  if (offsets.next() != 0) throw InputError("{}/offsets must start with 0", where);
  int64_t position = 0;
  for (int64_t sentence = 0; sentence < shard.sentences; ++sentence) {
    const int64_t end = offsets.next();
    if (end <= position || end > length) {
      throw InputError("{}/offsets[{}] is {}: offsets must rise, up to the number of tokens ({})",
                       where, sentence + 1, end, length);
    }
    shard.longest = std::max(shard.longest, end - position);
    Token token = 0;
    for (; position < end; ++position) {
      token = tokens.next();
      if (token < 0 || token >= vocabulary.size()) {
        throw InputError("{}/tokens[{}] is {}, and the vocabulary has ids 0 to {}", where, position,
                         token, vocabulary.size() - 1);
      }
      ++counts[token];
    }
    if (token != vocabulary.end_of_sentence()) {
      throw InputError("{}: sentence {} does not end with </s> (id {})", where, sentence,
                       vocabulary.end_of_sentence());
    }
  }
  if (position != length) {
    throw InputError("{}/offsets ends at {}, and there are {} tokens", where, position, length);
  }
  shard.tokens.push_back(length);
  uint64_t hash = tokens.hash() ^ offsets.hash();
  if (!reader.has_factors(side)) return hash;
  for (const Factor factor : kFactors) {
    ArrayWalk ids(reader, side, array_of(factor));
    for (int64_t i = 0; i < length; ++i) ids.next();
    hash = Key(hash).with(ids.hash()).bits();
  }
  return hash;
}

std::set<fs::path> visible_entries(const fs::path& folder) {
  std::set<fs::path> entries;
  if (!fs::is_directory(folder)) return entries;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (!entry.path().filename().string().starts_with('.')) entries.insert(entry.path());
  }
  return entries;
}

void scan_corpus(const fs::path& folder, const Vocabulary& vocabulary, Corpus& corpus,
                 PieceCounts& counts) {
  const fs::path place = fs::path(name_of(corpus.role)) / corpus.name;
  for (const fs::path& path : visible_entries(folder / place)) {
    ShardContent content = scan_shard(folder, place / path.filename(), vocabulary,
                                      corpus.role == Role::train ? &counts : nullptr);
    if (corpus.languages.empty()) corpus.languages = content.languages;
    if (content.languages != corpus.languages) {
      throw InputError("{}: holds {}, and the shards beside it hold {}", path.string(),
                       fmt::join(content.languages, " and "), fmt::join(corpus.languages, " and "));
    }
    corpus.shards.push_back(std::move(content.shard));
  }
  if (corpus.sentences() == 0) {
    throw InputError("{}: must be a folder of shards, with one sentence or more",
                     (folder / place).string());
  }
}

}  // namespace

ShardContent scan_shard(const fs::path& folder, const std::string& file,
                        const Vocabulary& vocabulary, PieceCounts* counts) {
  const std::string path = folder / file;
  const ShardReader reader(path, vocabulary.hash());
  const std::vector<std::string>& languages = reader.languages();
  if (languages.empty() || languages.size() > 2) {
    throw InputError("{}: has {} groups, and a shard has one language or two", path,
                     languages.size());
  }
  Shard shard{.file = file, .sentences = reader.length(0, Array::offsets) - 1};
  if (shard.sentences < 0) throw InputError("{}: {}/offsets is empty", path, languages[0]);
  PieceCounts unwanted;
  std::vector<uint64_t> hashes;
  for (size_t side = 0; side < languages.size(); ++side) {
    const int64_t sentences = reader.length(side, Array::offsets) - 1;
    if (sentences != shard.sentences) {
      throw InputError("{}: has {} sentences in {} and {} in {}", path, shard.sentences,
                       languages[0], sentences, languages[side]);
    }
    std::vector<int64_t>& tally = (counts != nullptr ? *counts : unwanted)[languages[side]];
    tally.resize(vocabulary.size());
    const std::string where = fmt::format("{}: {}", path, languages[side]);
    hashes.push_back(scan_side(reader, side, where, vocabulary, shard, tally));
  }
  shard.checksum = checksum(bytes_of<uint64_t>(hashes));
  return {std::move(shard), languages};
}

void write_index(const fs::path& folder, Manifest& manifest) {
  const Vocabulary vocabulary(folder / kVocabularyFile);
  PieceCounts counts;
  for (Corpus& corpus : manifest.corpora) scan_corpus(folder, vocabulary, corpus, counts);
  manifest.vocabulary_hash = vocabulary.hash();
  manifest.factors_hash = Factoring::hash_of(folder);
  manifest.piece_counts_checksum = write_piece_counts(folder, counts);
  manifest.write(folder);
}

Manifest index_own_shards(const fs::path& folder) {
  Manifest manifest;
  for (const Role role : {Role::train, Role::valid, Role::test}) {
    for (const fs::path& path : visible_entries(folder / name_of(role))) {
      manifest.corpora.push_back({.name = path.filename(), .role = role});
    }
  }
  if (manifest.corpora.empty() || manifest.corpora[0].role != Role::train) {
    throw InputError("{}: has no training shards. Put them in train/NAME/, beside {}",
                     folder.string(), kVocabularyFile);
  }
  write_index(folder, manifest);
  return manifest;
}

}  // namespace tarjuma
