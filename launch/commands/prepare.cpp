#include <spdlog/spdlog.h>

#include "launch/commands/commands.h"
#include "launch/cores.h"
#include "launch/ranks.h"
#include "launch/run_folder.h"

namespace tarjuma {

ExitCode prepare_command(const RunOptions& options) {
  return run_on_ranks([&](Communicator& ranks) {
    const Recipe recipe = load_recipe(options.recipe, options.overrides);
    const CorePlan cores(ranks, options.threads);
    if (ranks.is_first()) {
      const fs::path data = RunFolder(options.out).provide_data(recipe, cores.bind_to_node());
      spdlog::info("the data is in {}", data.string());
    }
    ranks.broadcast("");  // The other ranks sleep until it is done.
    return kDone;
  });
}

}  // namespace tarjuma
