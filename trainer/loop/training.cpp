#include "trainer/loop/training.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <ranges>

#include "support/activity.h"
#include "support/stop.h"
#include "trainer/devices/host_memory.h"
#include "trainer/loop/memory.h"
#include "trainer/loop/plan.h"
#include "trainer/loop/self_check.h"
#include "trainer/loop/stage.h"
#include "trainer/loop/synthesis.h"
#include "trainer/loop/testing.h"
#include "trainer/model/model_folder.h"
#include "trainer/report/report.h"

namespace tarjuma {
namespace {

// For each parameter.
int64_t bytes_beyond_adam(const Job& job, const OptimiserOptions& optimiser,
                          const ModelOptions& model) {
  int64_t bytes = 0;
  if (optimiser.kind == OptimiserKind::sgd) bytes -= 8;    // No moments.
  if (optimiser.kind == OptimiserKind::muon) bytes += 16;  // Work space.
  if (optimiser.average > 0) bytes += 4;
  if (job.gradients_sent_as != at::kFloat) bytes += 2;
  if (model.is_recurrent()) bytes += 4;  // Prepared copies of some weights.
  return bytes;
}

int64_t fit_micro_batch(const Job& job, const Plan& plan, size_t stage) {
  const StageOptions& options = job.options.stages[stage];
  Parameters unallocated(at::kCPU);
  const ModelOptions& model = plan.models[stage];
  const int64_t activations = Model::declare(model, unallocated)->activations_per_token();
  const bool translates =
      std::ranges::any_of(std::views::keys(options.sampling.objectives), has_source);
  const int64_t stacks = translates ? 2 : 1;
  const int64_t steps = model.is_recurrent() ? 4 : 1;  // A step has only one row of each sentence.
  const ModelSize size{.parameters = unallocated.length(),
                       .activations_per_token = activations,
                       .vocabulary = model.vocabulary_size,
                       .parts = stacks * steps,
                       .extra_bytes = bytes_beyond_adam(job, options.optimiser, model)};
  return std::min(choose_micro_batch(size, job.device.traits, plan.longest_sequence),
                  micro_batch_cap(job.folder));
}

StageState train_stage(const Job& whole_job, const ModelOptions& model, const fs::path& weights,
                       const StageState& state) {
  const StageOptions& options = whole_job.options.stages[state.stage];
  if (options.synthetic_lines > 0 && state.step == 0)
    synthesise(whole_job, options, weights, state.micro_batch_tokens);
  enter_phase("starting " + state.name);
  const PreparedData data = with_synthetic_corpora(whole_job, state.stage);
  const Job job = whole_job.on(data);
  const Network network(model, job.device.traits.place, job.device.traits.precision, Use::training);
  spdlog::info("{}: {:.1f}M parameters, {} pieces, micro-batches of up to {} tokens", state.name,
               static_cast<double>(network.parameters.length()) / 1e6, model.vocabulary_size,
               state.micro_batch_tokens);
  const Key key = Key(job.options.seed).with("weights");
  if (weights.empty()) {
    network.parameters.initialise(key);
  } else {
    network.grow_from(weights, key);
  }
  return Stage(job, network, state).run();
}

}  // namespace

void train(const Job& job, const std::optional<Checkpoint>& resume_from) {
  enter_phase("planning the stages");
  keep_freed_memory();
  const BackendScope backend(*job.device.traits.backend);
  const Plan plan(job);
  StageState state = resume_from ? resume_from->state : StageState{};
  std::vector<int64_t> micro_batches;
  for (size_t stage = 0; stage < plan.models.size(); ++stage)
    micro_batches.push_back(fit_micro_batch(job, plan, stage));
  if (job.device.traits.backend != &Backend::cpu()) check_device(job.device, plan.models.back());

  fs::path weights = resume_from ? resume_from->folder : job.options.start_from;
  while (state.stage < std::ssize(job.options.stages)) {
    const StageOptions& options = job.options.stages[state.stage];
    state.name = options.name;
    // On the CPU, keeping the checkpoint's size keeps the order of sums, and every bit.
    const bool keeps_size = state.step > 0 && job.device.traits.place.is_cpu();
    state.micro_batch_tokens =
        std::min(micro_batches[state.stage], keeps_size ? state.micro_batch_tokens : INT64_MAX);
    if (!is_finished(options, state))
      state = train_stage(job, plan.models[state.stage], weights, state);
    if (!is_finished(options, state)) throw Stopped();
    report_end(options, state);
    weights = Checkpoints(job.folder).folder_of(state, state.result_step());
    state = {.stage = state.stage + 1, .metrics_bytes = state.metrics_bytes};
  }

  spdlog::info("peak memory: {}", format_bytes(static_cast<double>(job.device.peak_memory())));
  enter_phase("testing the model");
  if (job.communicator.is_first()) {
    const bool is_new = copy_model(weights, job.folder / "model");
    spdlog::info("the model is {}in {}", is_new ? "" : "already ", (job.folder / "model").string());
  }
  test_model(job, weights, micro_batches.back());
  if (fs::exists(job.folder / kReportFile))
    spdlog::info("to see how it went, open {}", (job.folder / kReportFile).string());
}

}  // namespace tarjuma
