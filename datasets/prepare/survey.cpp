#include "datasets/prepare/survey.h"

#include <algorithm>
#include <atomic>
#include <future>

#include "datasets/factors/factored_text.h"
#include "datasets/prepare/corpus_reader.h"
#include "datasets/prepare/text_checks.h"
#include "datasets/text/cleaning.h"
#include "datasets/text/text_lines.h"
#include "datasets/text/unicode.h"
#include "support/error.h"
#include "support/random.h"
#include "support/stop.h"

namespace tarjuma {
namespace {

constexpr size_t kStretchBytes = size_t{1} << 20;
constexpr size_t kLongestPassage = 4096;
constexpr int64_t kPassageOverhead = 64;  // So that very short lines cannot exceed the capacity.

int64_t cost_of(std::string_view passage) { return std::ssize(passage) + kPassageOverhead; }

// The start of `text`, cut at a space if there is one, and never inside a character.
std::string_view first_passage(std::string_view text) {
  if (text.size() <= kLongestPassage) return text;
  size_t end = text.rfind(' ', kLongestPassage);
  if (end == std::string_view::npos || end == 0) {
    for (end = 0; end < kLongestPassage;) next_code_point(text, end);
  }
  return text.substr(0, end);
}

struct PartLines {
  std::array<int64_t, 2> by_side{};
  std::vector<int64_t> stretch_starts{0};
};
using LineTable = std::vector<std::vector<PartLines>>;  // By corpus and part.

void survey_language(const PrepareOptions& options, const std::string& language, bool has_factors,
                     TextSample& sample, LineTable& lines) {
  uint64_t place = 0;
  for (size_t index = 0; index < options.corpora.size(); ++index) {
    const CorpusOptions& corpus = options.corpora[index];
    const auto side = static_cast<size_t>(std::ranges::find(corpus.languages, language) -
                                          corpus.languages.begin());
    if (side == corpus.languages.size()) continue;
    for (size_t part = 0; part < corpus.parts.size(); ++part) {
      const std::unique_ptr<SegmentReader> reader = open_side(corpus, part, side);
      EncodingCheck encoding(*reader);
      int64_t& count = lines[index][part].by_side[side];
      size_t bytes = 0;
      for (std::string line; reader->append_line(line); line.clear()) {
        stop_if_requested();
        ++count;
        bytes += line.size() + sizeof(size_t);
        if (side == 0 && bytes >= kStretchBytes) {
          lines[index][part].stretch_starts.push_back(count);
          bytes = 0;
        }
        if (has_factors && is_text(line))
          check_factored(line, reader->name(), reader->line_number());
        if (corpus.role != Role::train || !encoding.accepts(line)) continue;
        trim_line(line);  // So that the sample is the same however an editor saved the file.
        if (!line.empty()) sample.offer(line, place++, corpus, side);
      }
      encoding.finish();
    }
  }
}

}  // namespace

void TextSample::offer(std::string_view line, uint64_t place, const CorpusOptions& corpus,
                       size_t side) {
  for (uint64_t number = 0; !line.empty(); ++number) {
    const std::string_view passage = first_passage(line);
    line.remove_prefix(passage.size());
    offered_bytes_ += cost_of(passage);
    const uint64_t priority = Key(place).with(number).bits();
    if (priority >= threshold_) continue;
    heap_.push_back({priority, std::string(passage), &corpus, side});
    std::ranges::push_heap(heap_, {}, &Passage::priority);
    held_bytes_ += cost_of(passage);
    while (held_bytes_ > capacity_ && heap_.size() > 1) {
      threshold_ = heap_.front().priority;
      held_bytes_ -= cost_of(heap_.front().text);
      std::ranges::pop_heap(heap_, {}, &Passage::priority);
      heap_.pop_back();
    }
  }
}

bool TextSample::is_latin_script() const {
  constexpr size_t kEnoughPassages = 10'000;
  LetterCounts letters;
  const size_t stride = heap_.size() / kEnoughPassages + 1;
  for (size_t i = 0; i < heap_.size(); i += stride) letters.add(heap_[i].text);
  return letters.latin > letters.other;
}

LanguageSample TextSample::count_words(const LineFilter& filter, const Factoring& factoring,
                                       FactorCounts& factors) const {
  LanguageSample sample;
  for (const Passage& passage : heap_) {
    stop_if_requested();
    std::string text = passage.text;
    if (is_dropped(filter.apply(*passage.corpus, passage.side, text))) continue;
    text = factoring.spell(text, passage.corpus->languages[passage.side], &factors);
    for (const std::string_view word : split_at_blanks(text)) {
      ++sample.words[std::string(word)];
      ++sample.corpus_words;
    }
  }
  if (held_bytes_ > 0) {
    sample.corpus_words *= static_cast<double>(offered_bytes_) / static_cast<double>(held_bytes_);
  }
  return sample;
}

Survey survey_text(const PrepareOptions& options, const Factoring& factoring, int threads) {
  std::set<std::string> all_languages;
  LineTable lines;
  for (const CorpusOptions& corpus : options.corpora) {
    all_languages.insert_range(corpus.languages);
    lines.emplace_back(corpus.parts.size());
  }
  const std::vector languages(all_languages.begin(), all_languages.end());
  Survey survey;
  for (const std::string& language : languages) {
    survey.samples.emplace(language, options.vocabulary.sample_bytes / std::ssize(languages));
  }

  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> workers(std::min<size_t>(threads, languages.size()));
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (size_t i = next++; i < languages.size(); i = next++) {
        survey_language(options, languages[i], factoring.is_given(languages[i]),
                        survey.samples.at(languages[i]), lines);
      }
    });
  }
  for (std::future<void>& worker : workers) worker.get();

  for (size_t index = 0; index < options.corpora.size(); ++index) {
    for (size_t part = 0; part < lines[index].size(); ++part) {
      const AlignedFiles& files = options.corpora[index].parts[part];
      const auto [first, second] = lines[index][part].by_side;
      if (files.size() == 2 && first != second) fail_as_unequal(files, first, second);
      std::vector<int64_t>& starts = lines[index][part].stretch_starts;
      if (starts.back() < first) starts.push_back(first);
      for (size_t i = 1; i < starts.size(); ++i)
        survey.stretches.push_back({index, part, starts[i - 1], starts[i] - starts[i - 1]});
    }
  }
  return survey;
}

}  // namespace tarjuma
