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
#include "trainer/loop/training.h"

namespace tarjuma {
namespace {

// Rank 0 chooses, so that all ranks start from the same one.
std::optional<Checkpoint> find_checkpoint(const fs::path& out, const Json& settings,
                                          Communicator& ranks) {
  std::optional<Checkpoint> checkpoint;
  if (ranks.is_first()) checkpoint = Checkpoints(out).newest();
  if (checkpoint) {
    const auto changes = forbidden_changes(checkpoint->recipe, settings, checkpoint->state.stage);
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
  if (options.device == "cuda")
    throw InputError("this build has no CUDA support. Use --device cpu");
  const Recipe recipe = load_recipe(options.recipe, options.overrides);
  if (recipe.training.stages.empty()) {
    throw InputError("{}: has no [[stage]] to train", options.recipe.string());
  }
  const CorePlan cores(ranks, options.threads);
  std::optional<RunFolder> folder;
  fs::path data_folder;
  if (ranks.is_first())
    data_folder = folder.emplace(options.out).provide_data(recipe, cores.bind_to_node());
  const PreparedData data(ranks.broadcast(data_folder));

  const Job job{.options = recipe.training,
                .data = data,
                .recipe = deciding_settings(recipe, data.manifest),
                .folder = options.out,
                .communicator = ranks,
                .stop_requested = stop_requested,
                .threads = cores.bind_to_share(),
                .memory_limit = static_cast<int64_t>(options.memory_limit)};
  const std::optional<Checkpoint> checkpoint = find_checkpoint(options.out, job.recipe, ranks);
  if (folder) folder->write_recipe(recipe);
  spdlog::info("training on the CPU: {} rank{}, {} thread{} each", ranks.size(),
               ranks.size() == 1 ? "" : "s", job.threads, job.threads == 1 ? "" : "s");
  stop_gracefully_on(SIGINT);
  stop_gracefully_on(SIGTERM);
  if (train(job, checkpoint) == Outcome::finished) return kDone;
  spdlog::info("stopped and saved. Run the same command to go on");
  return kResumable;
}

}  // namespace

ExitCode run_command(const RunOptions& options) {
  stop_gracefully_on(SIGUSR1);
  return run_on_ranks([&](Communicator& ranks) { return run(options, ranks); });
}

}  // namespace tarjuma
