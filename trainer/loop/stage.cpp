#include "trainer/loop/stage.h"

#include <spdlog/spdlog.h>

#include <array>
#include <cmath>
#include <utility>

#include "support/activity.h"
#include "support/error.h"
#include "support/stop.h"
#include "trainer/loop/agreement.h"
#include "trainer/loop/schedule.h"
#include "trainer/model/safetensors.h"
#include "trainer/report/report.h"

namespace tarjuma {
namespace {

double spent(const StageOptions& options, const StageState& state) {
  return options.steps > 0 ? static_cast<double>(state.step) / static_cast<double>(options.steps)
                           : state.seconds / options.seconds;
}

bool is_out_of_patience(const StageOptions& options, const StageState& state) {
  return options.patience > 0 && state.validations_since_best >= options.patience;
}

}  // namespace

bool is_finished(const StageOptions& options, const StageState& state) {
  return !state.awaits_validation && !state.is_skipping &&
         (spent(options, state) >= 1 || is_out_of_patience(options, state));
}

void report_end(const StageOptions& options, const StageState& state) {
  const std::string reason =
      is_out_of_patience(options, state)
          ? fmt::format("stopped early, after {} validations without a new best", options.patience)
          : "finished";
  spdlog::info("{}: {}: {} updates in {}. Its result is the weights of step {}", state.name, reason,
               state.step, format_duration(state.seconds), state.result_step());
}

Stage::Stage(const Job& job, const Network& network, StageState state)
    : job_(job),
      options_(job.options.stages[state.stage]),
      network_(network),
      state_(std::move(state)),
      sampler_(job.data, options_.sampling, Key(job.options.seed).with("stage").with(state_.stage),
               {job.communicator.rank(), job.communicator.size()}),
      learner_(job, network, options_),
      validator_(job, network.model, options_),
      earlier_seconds_(state_.seconds),
      saved_at_seconds_(state_.seconds) {
  if (job.communicator.is_first()) {
    saver_.emplace(job, network.model.options(), learner_.optimiser(),
                   metrics_.emplace(job.folder, state_.metrics_bytes));
  }
  if (sampler_.lanes() < job.communicator.size()) {
    spdlog::warn("{}: the batch has work for only {} of the {} ranks", state_.name,
                 sampler_.lanes(), job.communicator.size());
  }
  if (state_.step == 0) return;
  spdlog::info("{}: resuming after step {}", state_.name, state_.step);
  sampler_.seek(state_.cursors);
  read_safetensors(Checkpoints(job.folder).folder_of(state_, state_.step) / kOptimiserFile,
                   learner_.optimiser().state());
  network.parameters.update_operands();
}

StageState Stage::run() && {
  cursors_ = sampler_.cursors();
  Loader loader(sampler_, state_.step + 1, state_.micro_batch_tokens);
  bool ends = state_.awaits_validation && close_update(/*stops=*/false);
  while (!ends) {
    const Stopwatch stopwatch;
    enter_phase("training " + state_.name, state_.step + 1);
    Update update = loader.next();
    const double learning_rate =
        learning_rate_at(options_.schedule, state_.step + 1, spent(options_, state_));
    learner_.learn(update, ++state_.step, learning_rate, state_.micro_batch_tokens);
    const Agreement agreed = agree(update);
    pace_.tokens += agreed.tokens;
    pace_.seconds += stopwatch.seconds();
    cursors_ = std::move(update.cursors);
    state_.perplexity = state_.score = 0;

    if (spent(options_, state_) >= 1) collect_tallies();
    const bool is_last = is_finished(options_, state_);
    if (is_due(job_.options.log_every) || is_last) log(update.objective, learning_rate, loader);
    state_.awaits_validation = is_due(options_.valid_every) || is_last;
    ends = close_update(agreed.stop);
  }
  end_progress();
  return std::move(state_);
}

bool Stage::close_update(bool stops) {
  if (saver_) saver_->check();
  const bool wants_save =
      is_due(options_.save_every) || state_.seconds - saved_at_seconds_ >= options_.save_seconds;
  if (!stops && !wants_save && !state_.awaits_validation) return false;
  collect_tallies();
  if (state_.is_skipping) {
    if (stops) spdlog::warn("the latest updates were skipped, so the last checkpoint stands");
    state_.awaits_validation = false;
    return stops;
  }
  bool is_best = false;
  try {
    is_best = state_.awaits_validation && !stops && validate();
  } catch (const Stopped&) {
    stops = true;
  }
  const bool ends = stops || is_finished(options_, state_);
  if (ends || is_best || wants_save) save(/*waits=*/ends);
  return ends;
}

Stage::Agreement Stage::agree(const Update& update) {
  double tokens = 0;
  for (const Batch& batch : update.micro_batches) tokens += static_cast<double>(batch.size());
  const double seconds = job_.communicator.is_first() ? earlier_seconds_ + clock_.seconds() : 0;
  std::array<double, 3> sums{seconds, stop_requested() ? 1.0 : 0.0, tokens};
  const Stopwatch waiting;
  job_.communicator.sum(sums);
  seconds_agreeing_ += waiting.seconds();
  state_.seconds = sums[0];
  return {.stop = sums[1] > 0, .tokens = sums[2]};
}

void Stage::log(Objective objective, double learning_rate, const Loader& loader) {
  collect_tallies();
  pace_.waiting_for_data = loader.seconds_waited();
  pace_.waiting_for_ranks = learner_.seconds_waited() + seconds_agreeing_;
  const Pace recent{pace_.tokens - logged_.tokens, pace_.seconds - logged_.seconds,
                    pace_.waiting_for_data - logged_.waiting_for_data,
                    pace_.waiting_for_ranks - logged_.waiting_for_ranks};
  if (metrics_) {
    metrics_->report_training(state_, {objective, learning_rate, recent, spent(options_, state_)});
  }
  logged_ = pace_;
  state_.tallies[std::to_underlying(objective)] = {};
}

bool Stage::validate() {
  enter_phase("validating " + state_.name, state_.step);
  std::vector<ValidationScore> scores;
  learner_.optimiser().with_result(
      [&] { scores = validator_.evaluate(state_.micro_batch_tokens); });
  state_.awaits_validation = false;
  state_.perplexity = mean_perplexity(scores);
  if (!std::isfinite(state_.perplexity)) fail_as_diverged("the validation loss is not finite");
  state_.score = mean_score(scores, options_.valid_metric);
  report(scores);
  if (scores.empty() || !is_due(options_.valid_every)) return false;
  ++state_.validations_since_best;
  if (!state_.beats_best()) return false;
  state_.best_perplexity = state_.perplexity;
  state_.best_score = state_.score;
  state_.best_step = state_.step;
  state_.validations_since_best = 0;
  return true;
}

void Stage::report(const std::vector<ValidationScore>& scores) {
  std::vector<double> drawn = sampler_.count_drawn(cursors_);
  job_.communicator.sum(drawn);
  if (!metrics_) return;
  if (!scores.empty()) metrics_->report_validation(state_, scores);
  note_mix(job_, options_, sampler_, drawn);
  std::vector<TranslatedSet> sets;
  for (const ValidationScore& score : scores) {
    if (score.translated) sets.push_back(score.translated->set);
  }
  write_report(job_, sets);
}

void Stage::save(bool waits) {
  enter_phase("saving " + state_.name, state_.step);
  check_weights_agree(job_.communicator, network_.parameters.values());
  std::vector<double> cursors(sampler_.all_cursors());
  std::ranges::copy(cursors_, cursors.data() + sampler_.cursor_offset());
  job_.communicator.sum(cursors);
  state_.cursors.assign_range(cursors);
  saved_at_seconds_ = state_.seconds;
  if (metrics_ && saver_) {
    state_.metrics_bytes = metrics_->bytes();
    saver_->start(state_);
    if (waits) saver_->finish();
  }
  if (waits) job_.communicator.broadcast("");  // No rank may read it before it is written.
}

// This comes before every save, so a run that has diverged leaves its checkpoints as they were.
void Stage::collect_tallies() {
  constexpr int64_t kMostSkipsInARow = 10;
  const Stopwatch catching_up;  // A GPU may still be some updates behind.
  const Learner::Skips skips = learner_.collect(state_.tallies);
  pace_.seconds += catching_up.seconds();
  state_.is_skipping = skips.latest > 0;
  if (skips.longest >= kMostSkipsInARow) {
    fail_as_diverged(
        fmt::format("{} updates in a row had gradients that were not finite", skips.longest));
  }
}

void Stage::fail_as_diverged(std::string_view sign) const {
  throw Error(
      "{}: training has diverged by step {}: {}. Start again with a lower learning_rate or a "
      "longer warmup",
      state_.name, state_.step, sign);
}

}  // namespace tarjuma
