#include "datasets/prepare/convert.h"

#include <algorithm>
#include <deque>
#include <future>

#include "datasets/shards/shard_file.h"
#include "datasets/text/line_reader.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma {

// Lines end to end. In parallel text, the sides take turns.
struct Converter::TextBlock {
  std::string text;
  std::vector<size_t> starts{0};

  // False if the files have no more lines.
  bool read(std::vector<LineReader>& readers) {
    constexpr size_t kBytes = size_t{1} << 20;
    while (text.size() + starts.size() * sizeof(size_t) < kBytes && readers[0].append_line(text)) {
      starts.push_back(text.size());
      if (readers.size() == 1) continue;
      if (!readers[1].append_line(text)) throw InputError("a corpus changed while it was read");
      starts.push_back(text.size());
    }
    return starts.size() > 1;
  }
};

struct Converter::EncodedBlock {
  std::vector<Sentences> sides;
  std::map<Verdict, int64_t> verdicts;
};

// The shards of one corpus.
class Converter::Output {
 public:
  Output(Converter& converter, const CorpusOptions& options, const fs::path& folder)
      : converter_(converter),
        corpus_{.name = options.name,
                .role = options.role,
                .languages = options.languages,
                .weight = options.weight},
        folder_(folder / name_of(options.role) / options.name) {
    fs::create_directories(folder_);
  }

  void write(const EncodedBlock& block) {
    for (const auto& [verdict, count] : block.verdicts) {
      if (is_dropped(verdict)) corpus_.dropped[name_of(verdict)] += count;
      if (verdict == Verdict::cleaned) corpus_.cleaned += count;
      converter_.report_progress(count);
    }
    // Shards end by content, not at the edge of a block, which depends on how the file was saved.
    const size_t size = block.sides[0].size();
    for (size_t begin = 0, end = 0; begin < size; begin = end) {
      if (!writer_ || writer_->tokens() >= converter_.options_.shard_tokens) start_shard();
      for (int64_t tokens = writer_->tokens();
           end < size && tokens < converter_.options_.shard_tokens; ++end) {
        for (const Sentences& side : block.sides)
          tokens += side.offsets[end + 1] - side.offsets[end];
      }
      std::vector<Sentences> slices;
      for (const Sentences& side : block.sides) slices.push_back(side.slice(begin, end));
      writer_->append(slices);
    }
  }

  Corpus finish() && {
    if (!writer_) throw InputError("no text is left in corpus {}", corpus_.summary());
    writer_->flush();
    return std::move(corpus_);
  }

 private:
  void start_shard() {
    if (writer_) writer_->flush();
    writer_.reset();
    writer_ = std::make_unique<ShardWriter>(folder_ / fmt::format("{:06}.h5", shards_++),
                                            corpus_.languages, converter_.vocabulary_);
  }

  Converter& converter_;
  Corpus corpus_;
  fs::path folder_;
  std::unique_ptr<ShardWriter> writer_;
  int shards_ = 0;
};

Converter::Converter(const PrepareOptions& options, const LineFilter& filter,
                     const Vocabulary& vocabulary, int threads, int64_t lines)
    : options_(options), filter_(filter), vocabulary_(vocabulary), total_lines_(lines) {
  // One more than the threads, so that they have work while a block is read or written.
  const int blocks_in_flight = threads == 1 ? 1 : threads + 1;
  for (int i = 0; i < blocks_in_flight; ++i) encoders_.emplace_back(vocabulary);
}

Corpus Converter::convert(const CorpusOptions& corpus, const fs::path& folder) {
  Output output(*this, corpus, folder);
  std::deque<std::future<EncodedBlock>> pending;
  const auto write_oldest = [&] {
    output.write(pending.front().get());
    pending.pop_front();
  };
  size_t blocks = 0;
  for (const AlignedFiles& files : corpus.parts) {
    std::vector<LineReader> readers(files.begin(), files.end());
    for (TextBlock block; block.read(readers); block = {}) {
      if (pending.size() == encoders_.size()) write_oldest();
      CachedEncoder* encoder = &encoders_[blocks++ % encoders_.size()];
      pending.push_back(std::async(std::launch::async, [&, encoder, text = std::move(block)] {
        return encode(corpus, text, *encoder);
      }));
    }
  }
  while (!pending.empty()) write_oldest();
  return std::move(output).finish();
}

Converter::EncodedBlock Converter::encode(const CorpusOptions& corpus, const TextBlock& block,
                                          CachedEncoder& encoder) const {
  const size_t sides = corpus.languages.size();
  const bool is_training = corpus.role == Role::train;
  EncodedBlock result{.sides = std::vector<Sentences>(sides)};
  std::string line;
  for (size_t first = 0; first + 1 < block.starts.size(); first += sides) {
    Verdict verdict = Verdict::kept;
    for (size_t side = 0; side < sides && !is_dropped(verdict); ++side) {
      const size_t start = block.starts[first + side];
      line.assign(block.text, start, block.starts[first + side + 1] - start);
      if (is_training) verdict = filter_.apply(corpus, side, line);
      if (is_dropped(verdict)) break;
      Sentences& sentences = result.sides[side];
      encoder.append(line, sentences.tokens);
      const int64_t length = std::ssize(sentences.tokens) - sentences.offsets.back();
      if (is_training && sides == 2 && length > options_.max_length) verdict = Verdict::too_long;
    }
    ++result.verdicts[verdict];
    for (Sentences& sentences : result.sides) {
      if (is_dropped(verdict)) {
        sentences.tokens.resize(sentences.offsets.back());
      } else {
        sentences.tokens.push_back(vocabulary_.end_of_sentence());
        sentences.offsets.push_back(static_cast<int32_t>(sentences.tokens.size()));
      }
    }
  }
  return result;
}

void Converter::report_progress(int64_t lines) {
  constexpr double kSecondsBetweenReports = 5;
  lines_done_ += lines;
  if (since_report_.seconds() < kSecondsBetweenReports) return;
  since_report_ = {};
  show_progress("encoding", static_cast<double>(lines_done_) / static_cast<double>(total_lines_),
                fmt::format("{} of {} lines", lines_done_, total_lines_));
}

}  // namespace tarjuma
