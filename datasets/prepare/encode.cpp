#include "datasets/prepare/encode.h"

#include <algorithm>
#include <deque>
#include <future>
#include <utility>

#include "datasets/text/unicode.h"
#include "support/error.h"
#include "support/progress.h"
#include "support/stop.h"

namespace tarjuma {
namespace {

// Lines end to end. In parallel text, the sides take turns.
struct TextBlock {
  std::string text;
  std::vector<size_t> starts{0};
  std::vector<int64_t> line_numbers;  // One for all sides.

  std::string_view line(size_t index) const {
    return std::string_view(text).substr(starts[index], starts[index + 1] - starts[index]);
  }
};

// Reads stretches in rising order.
class StretchReader {
 public:
  explicit StretchReader(const PrepareOptions& options) : options_(options) {}

  TextBlock read(const Stretch& stretch) {
    const CorpusOptions& corpus = options_.corpora[stretch.corpus];
    const AlignedFiles& files = corpus.parts[stretch.part];
    if (std::exchange(files_, &files) != &files) {
      readers_.clear();
      lines_read_ = 0;
      while (readers_.size() < files.size())
        readers_.push_back(open_side(corpus, stretch.part, readers_.size()));
    }
    TextBlock block;
    while (lines_read_ < stretch.first_line) {
      stop_if_requested();
      append_lines(block);
      block.text.clear();
      block.starts.resize(1);
      block.line_numbers.clear();
    }
    for (int64_t line = 0; line < stretch.lines; ++line) append_lines(block);
    return block;
  }

 private:
  void append_lines(TextBlock& block) {
    for (const auto& reader : readers_) {
      if (!reader->append_line(block.text))
        throw InputError("{}: has changed while it was read", reader->name());
      block.starts.push_back(block.text.size());
    }
    block.line_numbers.push_back(readers_[0]->line_number());
    ++lines_read_;
  }

  const PrepareOptions& options_;
  const AlignedFiles* files_ = nullptr;
  std::vector<std::unique_ptr<SegmentReader>> readers_;
  int64_t lines_read_ = 0;
};

struct StretchEncoder {
  const PrepareOptions& options;
  const CorpusOptions& corpus;
  const LineFilter& filter;
  const Factoring& factoring;
  Encoder& encoder;

  EncodedStretch encode(const TextBlock& block) const {
    const size_t sides = corpus.languages.size();
    EncodedStretch result{.sides = std::vector<Sentences>(sides)};
    std::string line;
    for (size_t index = 0; index < block.line_numbers.size(); ++index) {
      Row row{.line = block.line_numbers[index], .verdict = Verdict::kept};
      for (size_t side = 0; side < sides; ++side) {
        line = block.line(index * sides + side);
        row.bytes.at(side) = static_cast<int32_t>(line.size());
        if (corpus.role == Role::train && !is_dropped(row.verdict))
          row.verdict = filter.apply(corpus, side, line);
        if (!is_dropped(row.verdict))
          factoring.encode(line, corpus.languages[side], encoder, result.sides[side]);
      }
      if (corpus.role == Role::train && sides == 2 && !is_dropped(row.verdict))
        row.verdict = judge_lengths(result.sides);
      ++result.verdicts[row.verdict];
      if (sides == 2 || is_dropped(row.verdict)) result.rows.push_back(row);
      for (size_t side = 0; side < sides; ++side) {
        close_sentence(result.sides[side], side, row.verdict);
        if (is_dropped(row.verdict))
          result.dropped_text.push_back(excerpt_of(block.line(index * sides + side)));
      }
    }
    return result;
  }

  // Of the pair that has yet to be closed.
  Verdict judge_lengths(const std::vector<Sentences>& sides) const {
    constexpr double kSlack = 4;  // Pieces, since one word may well become four.
    std::array<double, 2> lengths{};
    double ratio = options.max_ratio;
    for (size_t side = 0; side < 2; ++side) {
      const int64_t growth =
          factoring.method_for(corpus.languages[side]) == FactorMethod::strings ? kStringGrowth : 1;
      const int64_t length = std::ssize(sides[side].tokens) - sides[side].offsets.back();
      if (length > growth * options.max_length) return Verdict::too_long;
      lengths.at(side) = static_cast<double>(length) + kSlack;
      ratio *= static_cast<double>(growth);
    }
    const auto [shorter, longer] = std::ranges::minmax(lengths);
    return ratio > 0 && longer > ratio * shorter ? Verdict::unequal : Verdict::kept;
  }

  void close_sentence(Sentences& sentences, size_t side, Verdict verdict) const {
    if (is_dropped(verdict)) {
      sentences.tokens.resize(sentences.offsets.back());
    } else {
      sentences.tokens.push_back(encoder.vocabulary().end_of_sentence());
      sentences.offsets.push_back(static_cast<int32_t>(sentences.tokens.size()));
    }
    if (factoring.method_for(corpus.languages[side]) == FactorMethod::embeddings)
      sentences.factors.resize(sentences.tokens.size());
  }
};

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
      const StretchEncoder job{options, options.corpora[stretch.corpus], filter, factoring,
                               *encoder};
      workbench.put(number, job.encode(text));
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
