#include "trainer/loop/learner.h"

#include "support/progress.h"
#include "trainer/objectives/language_modelling.h"

namespace tarjuma {
namespace {

enum TallyColumn : uint8_t { kGradientNorm = kScoreColumns, kUpdates, kTallyColumns };

}  // namespace

Learner::Learner(const Transformer& model, const Parameters& parameters, OptimiserOptions options,
                 Communicator& communicator)
    : model_(model),
      communicator_(communicator),
      optimiser_(parameters, options),
      buckets_(communicator, parameters.gradients()),
      score_(parameters.values().new_zeros({kScoreColumns})),
      tallies_(score_.new_zeros({std::ssize(kObjectiveNames), kTallyColumns}, at::kDouble)) {}

void Learner::learn(const Update& update, int64_t step, double learning_rate) {
  const GradientsReady send = [this](int64_t offset) { buckets_.send_from(offset); };
  score_.zero_();
  for (const Batch& batch : update.micro_batches) {
    const bool is_last = &batch == &update.micro_batches.back();
    score_ += learn_batch(model_, update.objective, batch, is_last ? send : GradientsReady());
  }

  const Stopwatch waiting;
  buckets_.send_from(0);
  communicator_.start_sum(score_);
  buckets_.finish();
  seconds_waited_ += waiting.seconds();

  const Tensor norm = optimiser_.apply(step, learning_rate, score_[kPredictions]);
  const Tensor tally = tallies_[static_cast<int64_t>(update.objective)];
  tally.narrow(0, 0, kScoreColumns) += score_;
  tally[kGradientNorm] += norm;
  tally[kUpdates] += 1;
}

void Learner::collect(std::vector<Tally>& tallies) {
  const Tensor on_host = tallies_.cpu();
  const double* row = on_host.data_ptr<double>();
  for (Tally& tally : tallies) {
    tally.loss += row[kLoss];
    tally.correct += row[kCorrect];
    tally.predictions += row[kPredictions];
    tally.gradient_norm += row[kGradientNorm];
    tally.updates += row[kUpdates];
    row += kTallyColumns;
  }
  tallies_.zero_();
}

}  // namespace tarjuma
