#include "trainer/loop/learner.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "support/activity.h"
#include "support/progress.h"
#include "trainer/loop/memory.h"
#include "trainer/objectives/back_translation.h"

namespace tarjuma {
namespace {

enum TallyColumn : uint8_t { kGradientNorm = kScoreColumns, kUpdates, kSkipped, kTallyColumns };

int64_t largest_micro_batch(const Update& update) {
  int64_t largest = 0;
  for (const Batch& batch : update.micro_batches) largest = std::max(largest, batch.size());
  return largest;
}

}  // namespace

Learner::Learner(const Job& job, const Network& network, const StageOptions& options)
    : job_(job),
      model_(network.model),
      parameters_(network.parameters),
      loss_over_(options.optimiser.loss_over),
      alphabet_(Alphabet::of(job.data.vocabulary)),
      runner_(model_, job.device, options.label_smoothing),
      // Gradients in bfloat16 are the sign of a slow network, on which sharing would not pay.
      optimiser_(parameters_, options.optimiser, job.device,
                 job.gradients_sent_as == at::kFloat ? &job.communicator : nullptr),
      buckets_(job.communicator, parameters_.gradients(), job.gradients_sent_as),
      tallies_(parameters_.values().new_zeros({std::ssize(kObjectiveNames), kTallyColumns},
                                              at::kDouble)),
      skips_(tallies_.new_zeros({2})) {}

void Learner::learn(Update& update, int64_t step, double learning_rate,
                    int64_t& micro_batch_tokens) {
  if (update.objective == Objective::backtranslate) {
    back_translate(
        {model_, alphabet_, job_.device.traits.place, decoding_tokens(micro_batch_tokens), beat},
        model_.options().positions, update.sequences);
    update.micro_batches = pack(update.sequences, micro_batch_tokens);
  }
  while (true) {
    if (largest_micro_batch(update) > micro_batch_tokens) {
      update.micro_batches = pack(update.sequences, micro_batch_tokens);
    }
    if (try_backward(update)) break;
    micro_batch_tokens = back_off(update, micro_batch_tokens);
  }

  const Tensor& score = runner_.score();
  const Stopwatch waiting;
  buckets_.send_from(0);
  job_.communicator.start_sum(score);
  Tensor divisor = score[kPredictions];
  if (loss_over_ == SizeUnit::sentences) {
    divisor = score.new_full({}, std::ssize(update.sequences));
    job_.communicator.start_sum(divisor);
  }
  buckets_.finish();
  seconds_waited_ += waiting.seconds();

  const Tensor norm = optimiser_.apply(step, learning_rate, divisor);
  const Tensor tally = tallies_[std::to_underlying(update.objective)];
  const Tensor is_applied = norm.isfinite();
  const Tensor is_skipped = is_applied.logical_not();
  tally.narrow(0, 0, kScoreColumns) += score.masked_fill(is_skipped, 0);
  tally[kGradientNorm] += norm.masked_fill(is_skipped, 0);
  tally[kUpdates] += is_applied;
  tally[kSkipped] += is_skipped;
  skips_[1].clamp_min_(skips_[0].add_(1).mul_(is_skipped));
}

bool Learner::try_backward(const Update& update) {
  const GradientsReady send = [this](int64_t offset) { buckets_.send_from(offset); };
  runner_.score().zero_();
  try {
    for (const Batch& batch : update.micro_batches) {
      const bool is_last = &batch == &update.micro_batches.back();
      runner_.learn(update.objective, batch, is_last ? send : GradientsReady());
      beat();
    }
    return true;
  } catch (const std::exception& error) {
    if (!is_out_of_memory(error)) throw;
    return false;
  }
}

// Returns the size to try next.
int64_t Learner::back_off(const Update& update, int64_t tried) {
  const auto is_single = [](const Batch& batch) { return batch.offsets.size() == 2; };
  if (std::ranges::all_of(update.micro_batches, is_single)) {
    throw Error(
        "out of memory, even for one sequence at a time. Free some, or make the model smaller");
  }
  const int64_t smaller = std::max<int64_t>(std::min(tried, largest_micro_batch(update)) / 2, 1);
  if (buckets_.have_left()) {
    cap_micro_batch(job_.folder, smaller);
    throw ResumableError(
        "out of memory while gradients were being summed. Run the same command to go on "
        "from the last checkpoint, with micro-batches of {} tokens",
        smaller);
  }
  spdlog::warn("out of memory: doing this update again in micro-batches of {} tokens", smaller);
  runner_.free_graphs();
  parameters_.gradients().zero_();
  buckets_.restart();
  return smaller;
}

Learner::Skips Learner::collect(std::vector<Tally>& tallies) {
  const Tensor on_host = tallies_.cpu();
  job_.communicator.poll();  // An aborted sum lets the device go on with wrong gradients.
  const double* row = on_host.data_ptr<double>();
  for (Tally& tally : tallies) {
    tally.loss += row[kLoss];
    tally.correct += row[kCorrect];
    tally.predictions += row[kPredictions];
    tally.gradient_norm += row[kGradientNorm];
    tally.updates += row[kUpdates];
    tally.skipped += row[kSkipped];
    row += kTallyColumns;
  }
  tallies_.zero_();
  const Tensor skips = skips_.cpu();
  return {skips[0].item<int64_t>(), skips[1].item<int64_t>()};
}

}  // namespace tarjuma
