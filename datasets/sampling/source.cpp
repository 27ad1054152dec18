#include "datasets/sampling/source.h"

#include <algorithm>

#include "support/arithmetic.h"

namespace tarjuma {
namespace {

Sequence end_to_end(std::initializer_list<Sentence> parts) {
  Sequence sequence;
  for (const Sentence& part : parts) {
    sequence.tokens.append_range(part.tokens);
    for (int32_t i = 0; i < std::ssize(part.tokens); ++i) sequence.positions.push_back(i);
    sequence.languages.resize(sequence.tokens.size(), part.language);
  }
  return sequence;
}

}  // namespace

Source Source::stream(const PreparedData& data, const Corpus& corpus, size_t side, int64_t length) {
  return {data, corpus, Objective::mlm, {side}, length};
}

Source Source::pairs(const PreparedData& data, const Corpus& corpus) {
  return {data, corpus, Objective::tlm, {0, 1}, 0};
}

Source Source::translations(const PreparedData& data, const Corpus& corpus, size_t source_side) {
  return {data, corpus, Objective::mt, {source_side, 1 - source_side}, 0};
}

Source Source::sentences(const PreparedData& data, const Corpus& corpus, size_t side,
                         const std::string& from, int64_t length) {
  const bool is_own = from == corpus.languages[side];
  Source source(data, corpus, is_own ? Objective::denoise : Objective::backtranslate, {side},
                std::max<int64_t>(length, 3));
  source.from_ = from;
  return source;
}

Source::Source(const PreparedData& data, const Corpus& corpus, Objective objective,
               std::vector<size_t> sides, int64_t window)
    : data_(&data),
      corpus_(&corpus),
      objective_(objective),
      sides_(std::move(sides)),
      window_(window),
      positions_(window),
      from_(corpus.languages[sides_.front()]),
      to_(corpus.languages[sides_.back()]) {
  for (const Shard& shard : corpus.shards) {
    const int64_t examples =
        serves(Objective::mlm) ? divide_up(shard.tokens[sides_[0]], window) : shard.sentences;
    first_examples_.push_back(first_examples_.back() + examples);
  }
  if (serves(Objective::mlm)) return;
  const int64_t longest = std::ranges::max(corpus.shards, {}, &Shard::longest).longest + 1;
  positions_ = window > 0 ? std::min(window, longest) : longest;
}

int64_t Source::size(SizeUnit unit) const {
  if (unit == SizeUnit::sentences) return corpus_->sentences();
  int64_t tokens = 0;
  for (const size_t side : sides_) tokens += corpus_->tokens(side);
  return tokens;
}

int64_t Source::longest_sequence() const {
  if (serves(Objective::mlm)) return window_;
  return (serves(Objective::backtranslate) ? 3 : 2) * positions();
}

double Source::mean_pieces(const std::string& language) const {
  const size_t side = language == from_ ? sides_.front() : sides_.back();
  const double mean =
      static_cast<double>(corpus_->tokens(side)) / static_cast<double>(corpus_->sentences());
  return std::min(mean - 1, static_cast<double>(positions() - 2));
}

Sequence Source::read(int64_t example, ShardCache& cache, Random& random,
                      const BpeDropout* dropout) const {
  const auto place = std::ranges::upper_bound(first_examples_, example) - 1;
  const Shard& shard = corpus_->shards[place - first_examples_.begin()];
  const int64_t index = example - *place;
  if (serves(Objective::mlm)) return end_to_end({read_window(shard, index, cache)});
  Sentence first = read_sentence(shard, sides_[0], index, cache, random, dropout);
  if (sides_.size() == 1) {
    return Sequence::translation({first.tokens, data_->language_id(from_)}, first);
  }
  const Sentence second = read_sentence(shard, sides_[1], index, cache, random, dropout);
  if (!corpus_->synthetic.empty()) first.tokens[0] = data_->vocabulary.synthetic_tag();
  return serves(Objective::mt) ? Sequence::translation(first, second) : end_to_end({first, second});
}

Sentence Source::read_window(const Shard& shard, int64_t index, ShardCache& cache) const {
  Sentence window{.language = data_->language_id(to_)};
  cache.append(shard, sides_[0], Array::tokens, index * window_,
               std::min((index + 1) * window_, shard.tokens[sides_[0]]), window.tokens);
  return window;
}

Sentence Source::read_sentence(const Shard& shard, size_t side, int64_t index, ShardCache& cache,
                               Random& random, const BpeDropout* dropout) const {
  const auto [start, end] = cache.sentence_range(shard, side, index);
  const int64_t pieces = end - start - 1;
  const int64_t taken = window_ > 0 ? std::min(pieces, window_ - 2) : pieces;
  const int64_t first = start + (taken < pieces ? random.below(pieces - taken + 1) : 0);
  const std::string& language = corpus_->languages[side];
  Pieces sentence = cache.read(shard, side, language, first, first + taken);
  if (dropout != nullptr && sentence.factors.empty()) {
    std::vector tokens = dropout->resegment(sentence.tokens, random);
    if (std::ssize(tokens) + 2 <= positions_) sentence.tokens = std::move(tokens);
  }
  return Sentence::framed(sentence, data_->language_id(language),
                          data_->vocabulary.end_of_sentence());
}

}  // namespace tarjuma
