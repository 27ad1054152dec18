#include "datasets/prepare/encode.h"

#include <deque>
#include <future>
#include <utility>

#include "datasets/text/line_reader.h"
#include "support/error.h"
#include "support/progress.h"
#include "support/stop.h"

namespace tarjuma {
namespace {

// Lines end to end. In parallel text, the sides take turns.
struct TextBlock {
  std::string text;
  std::vector<size_t> starts{0};
};

// Reads stretches in rising order.
class StretchReader {
 public:
  explicit StretchReader(const PrepareOptions& options) : options_(options) {}

  TextBlock read(const Stretch& stretch) {
    const AlignedFiles& files = options_.corpora[stretch.corpus].parts[stretch.part];
    if (std::exchange(files_, &files) != &files)
      readers_ = std::vector<LineReader>(files.begin(), files.end());
    TextBlock block;
    while (readers_[0].lines_read() < stretch.first_line) {
      stop_if_requested();
      append_lines(block);
      block.text.clear();
      block.starts.resize(1);
    }
    for (int64_t line = 0; line < stretch.lines; ++line) append_lines(block);
    return block;
  }

 private:
  void append_lines(TextBlock& block) {
    for (LineReader& reader : readers_) {
      if (!reader.append_line(block.text))
        throw InputError("{}: has changed while it was read", reader.name());
      block.starts.push_back(block.text.size());
    }
  }

  const PrepareOptions& options_;
  const AlignedFiles* files_ = nullptr;
  std::vector<LineReader> readers_;
};

EncodedStretch encode(const TextBlock& block, const CorpusOptions& corpus, const LineFilter& filter,
                      const Factoring& factoring, int64_t max_length, Encoder& encoder) {
  const size_t sides = corpus.languages.size();
  const bool is_training = corpus.role == Role::train;
  EncodedStretch result{.sides = std::vector<Sentences>(sides)};
  std::string line;
  for (size_t first = 0; first + 1 < block.starts.size(); first += sides) {
    Verdict verdict = Verdict::kept;
    for (size_t side = 0; side < sides && !is_dropped(verdict); ++side) {
      const size_t start = block.starts[first + side];
      line.assign(block.text, start, block.starts[first + side + 1] - start);
      if (is_training) verdict = filter.apply(corpus, side, line);
      if (is_dropped(verdict)) break;
      Sentences& sentences = result.sides[side];
      factoring.encode(line, corpus.languages[side], encoder, sentences);
      const int64_t length = std::ssize(sentences.tokens) - sentences.offsets.back();
      const int64_t growth =
          factoring.method_for(corpus.languages[side]) == FactorMethod::strings ? kStringGrowth : 1;
      if (is_training && sides == 2 && length > growth * max_length) verdict = Verdict::too_long;
    }
    ++result.verdicts[verdict];
    for (size_t side = 0; side < sides; ++side) {
      Sentences& sentences = result.sides[side];
      if (is_dropped(verdict)) {
        sentences.tokens.resize(sentences.offsets.back());
      } else {
        sentences.tokens.push_back(encoder.vocabulary().end_of_sentence());
        sentences.offsets.push_back(static_cast<int32_t>(sentences.tokens.size()));
      }
      if (factoring.method_for(corpus.languages[side]) == FactorMethod::embeddings)
        sentences.factors.resize(sentences.tokens.size());
    }
  }
  return result;
}

}  // namespace

void encode_stretches(const PrepareOptions& options, const Workbench& workbench, int threads,
                      RankShare share) {
  constexpr double kSecondsBetweenReports = 5;
  const std::optional<Groundwork> groundwork = workbench.groundwork();
  if (!groundwork)
    throw Error("{}: has gone, or is not on a shared file system", workbench.folder().string());
  const Vocabulary vocabulary(workbench.vocabulary_file());
  const Factoring factoring = Factoring::in_folder(workbench.folder());
  const LineFilter filter{HeldOutLines(options.corpora), groundwork->uncleaned_languages};
  // One more than the threads, so that they have work while a stretch is read.
  std::vector<CachedEncoder> encoders;
  while (std::ssize(encoders) < (threads == 1 ? 1 : threads + 1)) encoders.emplace_back(vocabulary);
  StretchReader reader(options);
  std::deque<std::future<void>> pending;
  const auto finish_oldest = [&] {
    pending.front().get();
    pending.pop_front();
  };

  const int64_t begin = share.begin(std::ssize(groundwork->stretches));
  const int64_t end = share.end(std::ssize(groundwork->stretches));
  size_t started = 0;
  Stopwatch since_report;
  for (int64_t number = begin; number < end; ++number) {
    stop_if_requested();
    if (workbench.get(number)) continue;
    const Stretch& stretch = groundwork->stretches[number];
    TextBlock block = reader.read(stretch);
    if (pending.size() == encoders.size()) finish_oldest();
    CachedEncoder* encoder = &encoders[started++ % encoders.size()];
    pending.push_back(std::async(std::launch::async, [&, number, encoder, text = std::move(block)] {
      workbench.put(number, encode(text, options.corpora[stretch.corpus], filter, factoring,
                                   options.max_length, *encoder));
    }));
    if (since_report.seconds() < kSecondsBetweenReports) continue;
    since_report = {};
    show_progress("encoding",
                  static_cast<double>(number - begin) / static_cast<double>(end - begin),
                  options.corpora[stretch.corpus].name);
  }
  while (!pending.empty()) finish_oldest();
  end_progress();
}

}  // namespace tarjuma
