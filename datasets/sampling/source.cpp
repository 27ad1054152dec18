#include "datasets/sampling/source.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "support/arithmetic.h"
#include "support/error.h"

namespace tarjuma {
namespace {

std::vector<std::string> directions_of(const Corpus& corpus) {
  if (!corpus.is_parallel()) return {};
  const auto& languages = corpus.languages;
  return {languages[0] + "-" + languages[1], languages[1] + "-" + languages[0]};
}

void check_names(const Manifest& manifest, const SamplingOptions& options) {
  std::set<std::string> corpora;
  std::set<std::string> directions;
  for (const Corpus& corpus : manifest.corpora) {
    if (corpus.role != Role::train) continue;
    corpora.insert(corpus.name);
    for (const std::string& direction : directions_of(corpus)) directions.insert(direction);
  }
  for (const auto& [name, weight] : options.corpora) {
    if (corpora.contains(name)) continue;
    throw InputError("there is no training corpus named {}. There are: {}", name,
                     fmt::join(corpora, ", "));
  }
  for (const std::string& direction : options.directions) {
    if (directions.contains(direction)) continue;
    throw InputError("no training corpus has the direction {}. There are: {}", direction,
                     fmt::join(directions, ", "));
  }
}

bool has_wanted_direction(const Corpus& corpus, const std::vector<std::string>& wanted) {
  const std::vector<std::string> directions = directions_of(corpus);
  if (wanted.empty()) return !directions.empty();
  return std::ranges::find_first_of(directions, wanted) != directions.end();
}

}  // namespace

Source Source::stream(const PreparedData& data, const Corpus& corpus, size_t side, int64_t length) {
  return {data, corpus, {side}, length};
}

Source Source::pairs(const PreparedData& data, const Corpus& corpus) {
  return {data, corpus, {0, 1}, 0};
}

Source::Source(const PreparedData& data, const Corpus& corpus, std::vector<size_t> sides,
               int64_t window)
    : data_(&data),
      corpus_(&corpus),
      sides_(std::move(sides)),
      window_(window),
      language_(has_pairs() ? directions_of(corpus)[0] : corpus.languages[sides_[0]]) {
  for (const Shard& shard : corpus.shards) {
    const int64_t examples =
        has_pairs() ? shard.sentences : divide_up(shard.tokens[sides_[0]], window);
    first_examples_.push_back(first_examples_.back() + examples);
  }
}

int64_t Source::size(SizeUnit unit) const {
  if (unit == SizeUnit::sentences) return corpus_->sentences();
  int64_t tokens = 0;
  for (const size_t side : sides_) tokens += corpus_->tokens(side);
  return tokens;
}

int64_t Source::positions() const {
  return has_pairs() ? std::ranges::max(corpus_->shards, {}, &Shard::longest).longest + 1 : window_;
}

Sequence Source::read(int64_t example, ShardCache& cache) const {
  const auto place = std::ranges::upper_bound(first_examples_, example) - 1;
  const Shard& shard = corpus_->shards[place - first_examples_.begin()];
  const int64_t index = example - *place;
  Sequence sequence;
  for (const size_t side : sides_) {
    std::vector<int32_t> range;
    if (has_pairs()) {
      cache.append(shard, side, Array::offsets, index, index + 2, range);
      sequence.tokens.push_back(data_->vocabulary.end_of_sentence());
    } else {
      range = {static_cast<int32_t>(index * window_),
               static_cast<int32_t>(std::min((index + 1) * window_, shard.tokens[side]))};
    }
    cache.append(shard, side, Array::tokens, range[0], range[1], sequence.tokens);
    for (int32_t position = 0; sequence.positions.size() < sequence.tokens.size(); ++position) {
      sequence.positions.push_back(position);
    }
    sequence.languages.resize(sequence.tokens.size(), data_->language_id(corpus_->languages[side]));
  }
  return sequence;
}

std::vector<Source> find_sources(const PreparedData& data, Role role,
                                 const SamplingOptions& options) {
  check_names(data.manifest, options);
  const bool reads_pairs = options.objectives.contains(Objective::tlm);
  const bool reads_streams = options.objectives.size() > (reads_pairs ? 1 : 0);
  const int64_t length = options.batch_sentences > 0
                             ? options.stream_length
                             : std::min(options.stream_length, options.batch_tokens);
  std::vector<Source> sources;
  for (const Corpus& corpus : data.manifest.corpora) {
    const bool is_chosen =
        role != Role::train || options.corpora.empty() || options.corpora.contains(corpus.name);
    if (corpus.role != role || !is_chosen) continue;
    for (size_t side = 0; reads_streams && side < corpus.languages.size(); ++side) {
      sources.push_back(Source::stream(data, corpus, side, length));
    }
    if (reads_pairs && has_wanted_direction(corpus, options.directions)) {
      sources.push_back(Source::pairs(data, corpus));
    }
  }
  return sources;
}

}  // namespace tarjuma
