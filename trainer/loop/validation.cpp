#include "trainer/loop/validation.h"

#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "trainer/objectives/language_modelling.h"

namespace tarjuma {
namespace {

enum SumColumn : uint8_t { kUnigramLoss = kScoreColumns, kSumColumns };
using Sums = std::array<double, kSumColumns>;

std::vector<float> unigram_losses(const PreparedData& data, const std::string& language) {
  const auto found = data.piece_counts.find(language);
  std::vector<int64_t> counts(data.vocabulary.size());
  if (found != data.piece_counts.end()) counts = found->second;
  const auto total =
      static_cast<double>(std::accumulate(counts.begin(), counts.end(), std::ssize(counts)));
  std::vector<float> losses;
  losses.reserve(counts.size());
  for (const int64_t count : counts) {
    losses.push_back(static_cast<float>(std::log(total / static_cast<double>(count + 1))));
  }
  return losses;
}

// No valid pair is dropped for its length, so one may have more positions than the model.
void cut_to_positions(Sequence& sequence, int64_t positions) {
  size_t kept = 0;
  for (size_t i = 0; i < sequence.tokens.size(); ++i) {
    if (sequence.positions[i] >= positions) continue;
    sequence.tokens[kept] = sequence.tokens[i];
    sequence.languages[kept] = sequence.languages[i];
    sequence.positions[kept++] = sequence.positions[i];
  }
  for (auto* values : {&sequence.tokens, &sequence.languages, &sequence.positions})
    values->resize(kept);
}

}  // namespace

double mean_perplexity(std::span<const ValidationScore> scores) {
  double mean = 0;
  for (const auto& score : scores) mean += score.perplexity / static_cast<double>(scores.size());
  return mean;
}

Validator::Validator(const PreparedData& data, const SamplingOptions& options, int64_t positions)
    : positions_(positions),
      sources_(find_sources(data, Role::valid, options)),
      masker_(Masker::for_validation(data)),
      cache_(data) {
  for (const auto& [objective, weight] : options.objectives) objectives_.push_back(objective);
  for (const auto& language : data.languages)
    unigram_losses_.push_back(unigram_losses(data, language));
}

std::vector<ValidationScore> Validator::evaluate(const Transformer& model,
                                                 Communicator& communicator,
                                                 int64_t micro_batch_tokens) {
  std::map<std::pair<Objective, std::string>, Sums> groups;
  for (const Objective objective : objectives_) {
    for (const Source& source : sources_) {
      if (!source.serves(objective)) continue;
      Sums& sums = groups[{objective, source.language()}];
      Batch batch;
      const auto score_batch = [&] {
        const Tensor score =
            evaluate_batch(model, objective, {batch, model.output().weight.value.device()}).cpu();
        for (int i = 0; i < kScoreColumns; ++i) sums[i] += score.data_ptr<float>()[i];
        sums[kUnigramLoss] += unigram_loss(std::exchange(batch, {}));
      };
      for (int64_t i = communicator.rank(); i < source.examples(); i += communicator.size()) {
        const Sequence sequence = read(source, i, objective);
        const int64_t tokens = std::ssize(batch.tokens) + std::ssize(sequence.tokens);
        if (tokens > micro_batch_tokens && !batch.tokens.empty()) score_batch();
        batch.append(sequence);
      }
      if (!batch.tokens.empty()) score_batch();
    }
  }
  std::vector<ValidationScore> scores;
  for (auto& [group, sums] : groups) {
    communicator.sum(sums);
    const double count = sums[kPredictions];
    if (count == 0) continue;
    scores.push_back({group.first, group.second, std::exp(sums[kLoss] / count),
                      100 * sums[kCorrect] / count, std::exp(sums[kUnigramLoss] / count)});
  }
  return scores;
}

Sequence Validator::read(const Source& source, int64_t example, Objective objective) {
  Sequence sequence = source.read(example, cache_);
  cut_to_positions(sequence, positions_);
  Random random(Key(0).with(source.language()).with(example));
  masker_.apply(objective, sequence, random);
  return sequence;
}

double Validator::unigram_loss(const Batch& batch) const {
  double loss = 0;
  for (size_t i = 0; i < batch.targets.size(); ++i) {
    loss += unigram_losses_[batch.languages[batch.predicted[i]]][batch.targets[i]];
  }
  return loss;
}

}  // namespace tarjuma
