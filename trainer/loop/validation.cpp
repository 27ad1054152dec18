#include "trainer/loop/validation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "datasets/sampling/stage_sources.h"
#include "datasets/shards/held_out_text.h"
#include "support/activity.h"
#include "support/stop.h"
#include "trainer/loop/shared_translation.h"
#include "trainer/objectives/losses.h"
#include "trainer/score/scorer.h"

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
  if (sequence.source.tokens.empty()) return;
  sequence.predicted.resize(kept);
  sequence.targets.resize(kept);
  sequence.source.tokens.resize(std::min(std::ssize(sequence.source.tokens), positions));
}

}  // namespace

double mean_perplexity(std::span<const ValidationScore> scores) {
  double mean = 0;
  for (const auto& score : scores) mean += score.perplexity / static_cast<double>(scores.size());
  return mean;
}

double mean_score(std::span<const ValidationScore> scores, ValidMetric metric) {
  double total = 0;
  double count = 0;
  for (const auto& score : scores) {
    if (!score.translated) continue;
    total += metric == ValidMetric::bleu ? score.translated->bleu : score.translated->chrf;
    ++count;
  }
  return total / std::max(count, 1.0);
}

Validator::Validator(const Job& job, const Model& model, const StageOptions& options)
    : job_(job),
      model_(model),
      translates_(options.valid_metric != ValidMetric::perplexity),
      masker_(Masker::for_validation(job.data)),
      cache_(job.data) {
  for (const Source& source : find_sources(job.data, Role::valid, options.sampling)) {
    for (const Objective objective :
         {Objective::mlm, Objective::tlm, Objective::clm, Objective::mt, Objective::denoise}) {
      // Back-translation is there to teach translation, so that is what it is judged by.
      const bool is_wanted =
          objective == Objective::mt || options.sampling.objectives.contains(objective);
      const bool is_learnt =
          !has_source(objective) || model.options().translates(source.from(), source.to());
      if (!source.serves(objective) || !is_wanted || !is_learnt) continue;
      // Denoising that fades out is only a warm-up, and is meant to be forgotten.
      if (objective == Objective::denoise &&
          options.sampling.objectives.at(objective).at(INT64_MAX) == 0)
        continue;
      groups_.try_emplace({objective, source.language()}, Group{objective})
          .first->second.sources.push_back(source);
    }
  }
  for (const auto& language : job.data.languages)
    unigram_losses_.push_back(unigram_losses(job.data, language));
}

std::vector<ValidationScore> Validator::evaluate(int64_t micro_batch_tokens) {
  std::vector<ValidationScore> scores;
  for (const auto& [name, group] : groups_) {
    ValidationScore score = predict(group, micro_batch_tokens);
    if (score.perplexity == 0) continue;
    if (translates_ && group.objective == Objective::mt && std::isfinite(score.perplexity)) {
      score.translated = translate(group, micro_batch_tokens);
    }
    scores.push_back(std::move(score));
  }
  return scores;
}

// The perplexity is zero if there was nothing to predict.
ValidationScore Validator::predict(const Group& group, int64_t micro_batch_tokens) {
  Communicator& ranks = job_.communicator;
  Sums sums{};
  Batch batch;
  const auto score_batch = [&] {
    beat();
    stop_if_requested();
    const Tensor score =
        evaluate_batch(model_, group.objective, {batch, job_.device.traits.place}).cpu();
    for (int i = 0; i < kScoreColumns; ++i) sums[i] += score.data_ptr<float>()[i];
    sums[kUnigramLoss] += unigram_loss(std::exchange(batch, {}));
  };
  together(ranks, [&] {
    for (const Source& source : group.sources) {
      for (int64_t i = ranks.rank(); i < source.examples(); i += ranks.size()) {
        const Sequence sequence = read(source, i, group.objective);
        if (batch.size() + sequence.size() > micro_batch_tokens && batch.size() > 0) score_batch();
        batch.append(sequence);
      }
      if (batch.size() > 0) score_batch();
    }
  });
  ranks.sum(sums);
  const double count = sums[kPredictions];
  if (count == 0) return {};
  return {group.objective, group.sources[0].language(), std::exp(sums[kLoss] / count),
          100 * sums[kCorrect] / count, std::exp(sums[kUnigramLoss] / count)};
}

ValidationScore::Translated Validator::translate(const Group& group,
                                                 int64_t micro_batch_tokens) const {
  const Direction direction{group.sources[0].from(), group.sources[0].to()};
  const auto text_in = [&](const std::string& language, const auto& read_text) {
    std::vector<std::string> lines;
    for (const Source& source : group.sources) {
      std::ranges::move(read_text(job_.data, source.corpus(), language), std::back_inserter(lines));
    }
    return lines;
  };
  TranslatedSet set{.title = "valid " + direction.name(),
                    .sources = text_in(direction.from, read_plain_text),
                    .references = text_in(direction.to, read_plain_text)};
  set.translations =
      translate_together(job_, model_, direction, text_in(direction.from, read_held_out_text),
                         {.beam = 1}, micro_batch_tokens);
  const Scorer scorer({set.references}, Tokeniser::thirteen_a);
  return {scorer.compare(Metric::chrf, set.translations).score(),
          scorer.compare(Metric::bleu, set.translations).score(), std::move(set)};
}

Sequence Validator::read(const Source& source, int64_t example, Objective objective) {
  Random random(Key(0).with(source.language()).with(example));
  Sequence sequence = source.read(example, cache_, random);
  cut_to_positions(sequence, model_.options().positions);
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
