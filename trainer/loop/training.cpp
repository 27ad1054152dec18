#include "trainer/loop/training.h"

#include <spdlog/spdlog.h>

#include "support/error.h"
#include "trainer/devices/host_memory.h"
#include "trainer/loop/memory.h"
#include "trainer/loop/self_check.h"
#include "trainer/loop/stage.h"
#include "trainer/model/model_folder.h"

namespace tarjuma {
namespace {

ModelOptions fit_to_data(ModelOptions options, const PreparedData& data) {
  options.vocabulary_size = data.vocabulary.size();
  options.languages = data.languages;
  return options;
}

// Checks all stages before the first starts, so that none fails after days of training.
int64_t longest_sequence(const Job& job) {
  const int64_t positions = job.options.model.positions;
  int64_t longest = 0;
  for (const StageOptions& stage : job.options.stages) {
    try {
      const Sampler sampler(job.data, stage.sampling, Key(0));
      for (const Source& source : sampler.sources()) {
        longest = std::max(longest, source.longest_sequence());
        if (source.positions() <= positions) continue;
        throw InputError(
            "corpus {} gives sequences of {} positions, and the model has {}. Raise "
            "model.positions, or lower stream_length or prepare.max_length",
            source.corpus().name, source.positions(), positions);
      }
      for (const Source& source : find_sources(job.data, Role::valid, stage.sampling)) {
        longest = std::max(longest, std::min(source.longest_sequence(), 2 * positions));
      }
    } catch (const InputError& error) {
      throw InputError("stage {}: {}", stage.name, error.what());
    }
  }
  return longest;
}

// `saved` is the checkpoint's, or zero. On the CPU, keeping it keeps the order of sums, and every
// bit.
int64_t fit_micro_batch(const Job& job, const Transformer& model, int64_t parameters,
                        int64_t saved) {
  const ModelSize size{parameters, model.activations_per_token(), model.options().vocabulary_size};
  const int64_t chosen =
      std::min(choose_micro_batch(size, job.device.traits, longest_sequence(job)),
               micro_batch_cap(job.folder));
  return saved > 0 && job.device.traits.place.is_cpu() ? std::min(saved, chosen) : chosen;
}

}  // namespace

Outcome train(const Job& job, const std::optional<Checkpoint>& resume_from) {
  keep_freed_memory();
  const DeviceTraits& device = job.device.traits;
  const BackendScope backend(*device.backend);
  const Checkpoints checkpoints(job.folder);
  Parameters parameters(device.place, device.precision);
  const Transformer model(fit_to_data(job.options.model, job.data), parameters);
  StageState state = resume_from ? resume_from->state : StageState{};
  state.micro_batch_tokens =
      fit_micro_batch(job, model, parameters.length(), state.micro_batch_tokens);
  if (device.backend != &Backend::cpu()) check_device(job.device, model.options());
  parameters.allocate();
  spdlog::info("{:.1f}M parameters, {} pieces, micro-batches of up to {} tokens",
               static_cast<double>(parameters.length()) / 1e6, job.data.vocabulary.size(),
               state.micro_batch_tokens);

  fs::path weights = resume_from ? resume_from->folder : fs::path();
  while (state.stage < std::ssize(job.options.stages)) {
    const StageOptions& options = job.options.stages[state.stage];
    state.name = options.name;
    if (!is_finished(options, state)) {
      if (weights.empty()) {
        parameters.initialise(Key(job.options.seed).with("weights"));
      } else {
        load_weights(weights, parameters);
      }
      state = Stage(job, model, parameters, state).run();
      if (!is_finished(options, state)) return Outcome::stopped;
    }
    report_end(options, state);
    weights = checkpoints.folder_of(state, state.result_step());
    state = {.stage = state.stage + 1,
             .micro_batch_tokens = state.micro_batch_tokens,
             .metrics_bytes = state.metrics_bytes};
  }

  spdlog::info("peak memory: {}", format_bytes(static_cast<double>(job.device.peak_memory())));
  if (job.communicator.is_first()) {
    const bool is_new = copy_model(weights, job.folder / "model");
    spdlog::info("the model is {}in {}", is_new ? "" : "already ", (job.folder / "model").string());
  }
  return Outcome::finished;
}

}  // namespace tarjuma
