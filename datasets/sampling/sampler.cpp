#include "datasets/sampling/sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "datasets/sampling/stage_sources.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace tarjuma {
namespace {

constexpr int64_t kBlockTokens = 4096;

int64_t count_lanes(const SamplingOptions& options) {
  if (options.batch_sentences > 0) return options.batch_sentences;
  return std::max<int64_t>(1, options.batch_tokens / options.stream_length);
}

// A language of size n has weight n^alpha, which its corpora share by size. Each corpus's own
// weight then multiplies its part.
std::vector<double> source_chances(const std::vector<Source>& sources, Objective objective,
                                   const SamplingOptions& options) {
  const auto size_of = [&](const Source& source) {
    return source.serves(objective) ? static_cast<double>(source.size(options.language_size)) : 0;
  };
  std::map<std::string, double> language_sizes;
  for (const Source& source : sources) language_sizes[source.language()] += size_of(source);
  std::vector<double> chances(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!sources[i].serves(objective)) continue;
    const Corpus& corpus = sources[i].corpus();
    const double factor = options.corpora.empty() ? 1 : options.corpora.at(corpus.name);
    chances[i] = corpus.weight * factor * size_of(sources[i]) *
                 std::pow(language_sizes[sources[i].language()], options.language_alpha - 1);
  }
  const double total = std::accumulate(chances.begin(), chances.end(), 0.0);
  if (total == 0) {
    constexpr std::array<std::string_view, kObjectiveNames.size()> kNeeds{
        "training text", "parallel training text",
        "training text", "parallel training text",
        "training text", "monolingual training text and a second language"};
    throw InputError("{} needs {}, and the stage has none", name_of(objective),
                     kNeeds[std::to_underlying(objective)]);
  }
  for (double& chance : chances) chance /= total;
  return chances;
}

}  // namespace

Sampler::Sampler(const PreparedData& data, SamplingOptions options, Key key, RankShare share)
    : options_(std::move(options)),
      key_(key),
      sources_(find_sources(data, Role::train, options_)),
      masker_(Masker::for_training(data, options_.masking, options_.noise)),
      bpe_dropout_(options_.bpe_dropout > 0
                       ? std::make_unique<BpeDropout>(data.vocabulary, options_.bpe_dropout)
                       : nullptr),
      cache_(data),
      lanes_(count_lanes(options_)),
      first_lane_(share.begin(lanes_)),
      end_lane_(share.end(lanes_)),
      cursors_((end_lane_ - first_lane_) * cursors_per_lane()) {
  for (const auto& [objective, weight] : options_.objectives) {
    chances_[objective] = source_chances(sources_, objective, options_);
  }
  for (const Source& source : sources_) {
    const int64_t block = kBlockTokens * source.examples() / source.size(SizeUnit::tokens);
    orders_.emplace_back(source.examples(), lanes_, std::max<int64_t>(block, 1),
                         key_.with("order").with(orders_.size()));
  }
}

void Sampler::seek(std::span<const int64_t> all) {
  if (all.size() != all_cursors())
    throw Error("the saved place in the data does not fit the stage");
  std::ranges::copy(all.subspan(cursor_offset(), cursors_.size()), cursors_.begin());
}

std::vector<double> Sampler::count_drawn(std::span<const int64_t> cursors) const {
  std::vector<double> drawn(sources_.size());
  for (; !cursors.empty(); cursors = cursors.subspan(cursors_per_lane())) {
    for (size_t source = 0; source < drawn.size(); ++source)
      drawn[source] += static_cast<double>(cursors[1 + source]);
  }
  return drawn;
}

Sampler::Draw Sampler::draw(int64_t step) {
  const Key key = key_.with("update").with(step);
  std::vector<double> weights(kObjectiveNames.size());
  for (const auto& [objective, weight] : options_.objectives) {
    weights[std::to_underlying(objective)] = weight.at(step);
  }
  Draw draw{.objective = static_cast<Objective>(Random(key.with("objective")).choose(weights))};
  for (int64_t lane = first_lane_; lane < end_lane_; ++lane) draw_lane(lane, key.with(lane), draw);
  return draw;
}

// A lane draws until its share of the batch is spent, and owes the excess to its next update.
// Batches then have the size asked for on average, and no sequence is turned down for its length,
// which would bias the languages. Lane 0 always draws, so that no update is empty.
void Sampler::draw_lane(int64_t lane, Key key, Draw& draw) {
  const bool counts_sentences = options_.batch_sentences > 0;
  const int64_t batch = counts_sentences ? options_.batch_sentences : options_.batch_tokens;
  const int64_t share = batch * (lane + 1) / lanes_ - batch * lane / lanes_;
  const std::span cursor = std::span(cursors_).subspan((lane - first_lane_) * cursors_per_lane());
  int64_t& debt = cursor[0];
  int64_t credit = share - debt;
  for (uint64_t number = 0; credit > 0 || (lane == 0 && number == 0); ++number) {
    Random random(key.with(number));
    const size_t source = random.choose(chances_.at(draw.objective));
    const int64_t example = orders_[source].at(lane, cursor[1 + source]++).example;
    Sequence sequence = sources_[source].read(example, cache_, random, bpe_dropout_.get());
    sequence.key = Key(random.bits());
    credit -= counts_sentences ? 1 : sequence.size();
    masker_.apply(draw.objective, sequence, random);
    draw.sequences.push_back(std::move(sequence));
  }
  debt = -credit;
}

}  // namespace tarjuma
