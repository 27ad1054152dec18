#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <optional>

#include "launch/launch.h"
#include "launch/ranks.h"
#include "launch/recipe/changes.h"
#include "launch/run_folder.h"
#include "launch/signals.h"
#include "trainer/loop/training.h"

namespace tarjuma {
namespace {

// Rank 0 chooses, so that all ranks start from the same one.
std::optional<Checkpoint> find_checkpoint(const fs::path& out, const Json& settings,
                                          Communicator& ranks) {
  std::optional<Checkpoint> checkpoint;
  if (ranks.is_first()) checkpoint = Checkpoints(out).newest();
  if (checkpoint) {
    const auto changes = forbidden_changes(checkpoint->recipe, settings, checkpoint->state.stage,
                                           checkpoint->has_decoder);
    if (!changes.empty()) {
      throw InputError("cannot go on from {}: {}. Restore the recipe, or choose another --out",
                       checkpoint->folder.string(), fmt::join(changes, "; "));
    }
  }
  const fs::path folder = ranks.broadcast(checkpoint ? checkpoint->folder : "");
  if (!ranks.is_first() && !folder.empty()) checkpoint = Checkpoint::open(folder);
  return checkpoint;
}

void run(const Launch& launch, Device& device) {
  const auto& [options, ranks, recipe, cores] = launch;
  const PreparedData data(launch.provide_data());
  launch.refuse_difference("data folder", data.manifest.identity());
  enter_phase("loading the checkpoint");
  const std::unique_ptr<Communicator> connected = device.connect(ranks);
  const Job job{.options = recipe.training,
                .data = data,
                .recipe = deciding_settings(recipe, data.manifest),
                .folder = options.out,
                .communicator = connected ? *connected : ranks,
                .device = device,
                .gradients_sent_as = options.gradients == "bf16" ? at::kBFloat16 : at::kFloat};
  const std::optional<Checkpoint> checkpoint = find_checkpoint(options.out, job.recipe, ranks);
  if (ranks.is_first()) write_recipe(options.out, recipe);
  spdlog::info("training with {} rank{} on {}", ranks.size(), ranks.size() == 1 ? "" : "s",
               device.traits.description);
  train(job, checkpoint);
}

}  // namespace

ExitCode run_command(const RunOptions& options) {
  stop_on_signals();
  return run_on_ranks([&](Communicator& ranks) {
    const Launch launch(options, ranks);
    if (launch.recipe.training.stages.empty())
      throw InputError("{}: has no [[stage]] to train", options.recipe.string());
    DeviceOptions wanted = options.device;
    wanted.threads = launch.cores.bind_to_share();
    if (launch.recipe.training.model.is_recurrent()) {
      if (wanted.precision == "bf16")
        throw InputError("an LSTM trains in fp32. Leave out --precision");
      wanted.precision = "fp32";
    }
    const std::unique_ptr<Device> device = open_device(wanted, ranks);
    return launch.in_run_folder("finished", [&] { run(launch, *device); });
  });
}

}  // namespace tarjuma
