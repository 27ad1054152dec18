#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <optional>

#include "launch/commands/commands.h"
#include "launch/cores.h"
#include "launch/ranks.h"
#include "launch/recipe/changes.h"
#include "launch/run_folder.h"
#include "launch/signals.h"
#include "support/stop.h"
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

ExitCode run(const RunOptions& options, Communicator& ranks) {
  const Recipe recipe = load_recipe(options.recipe, options.overrides);
  if (recipe.training.stages.empty()) {
    throw InputError("{}: has no [[stage]] to train", options.recipe.string());
  }
  const CorePlan cores(ranks, options.threads);
  DeviceOptions wanted = options.device;
  wanted.threads = cores.bind_to_share();
  const std::unique_ptr<Device> device = open_device(wanted, ranks);

  std::optional<RunFolder> folder;
  fs::path data_folder;
  if (ranks.is_first()) {
    data_folder = folder.emplace(options.out).provide_data(recipe, cores.bind_to_node());
    cores.bind_to_share();
  }
  const PreparedData data(ranks.broadcast(data_folder));
  const std::unique_ptr<Communicator> connected = device->connect(ranks);
  const Job job{.options = recipe.training,
                .data = data,
                .recipe = deciding_settings(recipe, data.manifest),
                .folder = options.out,
                .communicator = connected ? *connected : ranks,
                .device = *device};
  const std::optional<Checkpoint> checkpoint = find_checkpoint(options.out, job.recipe, ranks);
  if (folder) folder->write_recipe(recipe);
  spdlog::info("training with {} rank{} on {}", ranks.size(), ranks.size() == 1 ? "" : "s",
               device->traits.description);
  stop_gracefully_on(SIGINT);
  stop_gracefully_on(SIGTERM);
  try {
    train(job, checkpoint);
    return kDone;
  } catch (const Stopped&) {
    spdlog::info("stopped and saved. Run the same command to go on");
    return kResumable;
  }
}

}  // namespace

ExitCode run_command(const RunOptions& options) {
  stop_gracefully_on(SIGUSR1);
  return run_on_ranks([&](Communicator& ranks) { return run(options, ranks); });
}

}  // namespace tarjuma
