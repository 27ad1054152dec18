#include "datasets/shards/held_out_text.h"

#include "datasets/prepare/corpus_reader.h"
#include "datasets/shards/shard_cache.h"
#include "datasets/text/text_lines.h"
#include "support/checksum.h"
#include "support/files.h"

namespace tarjuma {
namespace {

fs::path text_path(const fs::path& folder, const Corpus& corpus, size_t side) {
  return folder / "text" / name_of(corpus.role) / corpus.name / (corpus.languages[side] + ".txt");
}

}  // namespace

void keep_held_out_text(const CorpusOptions& options, const fs::path& folder, Corpus& corpus) {
  if (corpus.role == Role::train || !corpus.is_parallel()) return;
  for (size_t side = 0; side < corpus.languages.size(); ++side) {
    std::string text;
    for (size_t part = 0; part < options.parts.size(); ++part) {
      const std::unique_ptr<SegmentReader> reader = open_side(options, part, side);
      for (std::string line; read_line(*reader, line);) text.append(line).push_back('\n');
    }
    fs::create_directories(text_path(folder, corpus, side).parent_path());
    write_file(text_path(folder, corpus, side), text);
    corpus.text_checksums.push_back(checksum(text));
  }
}

std::vector<std::string> read_held_out_text(const PreparedData& data, const Corpus& corpus,
                                            const std::string& language) {
  const size_t side = language == corpus.languages[0] ? 0 : 1;
  if (!corpus.text_checksums.empty()) {
    const fs::path path = text_path(data.folder, corpus, side);
    check_file(path, corpus.text_checksums[side]);
    return split_lines(read_file(path));
  }
  ShardCache cache(data);
  std::vector<std::string> lines;
  for (const Shard& shard : corpus.shards) {
    for (int64_t sentence = 0; sentence < shard.sentences; ++sentence) {
      const auto [begin, end] = cache.sentence_range(shard, side, sentence);
      std::vector<Token> tokens;
      cache.append(shard, side, Array::tokens, begin, end, tokens);
      lines.push_back(data.vocabulary.decode(tokens));
    }
  }
  return lines;
}

std::vector<std::string> read_plain_text(const PreparedData& data, const Corpus& corpus,
                                         const std::string& language) {
  std::vector<std::string> lines = read_held_out_text(data, corpus, language);
  for (std::string& line : lines) line = data.factoring.plain(line, language);
  return lines;
}

}  // namespace tarjuma
