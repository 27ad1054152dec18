#pragma once

#include <functional>

#include "launch/commands/commands.h"
#include "launch/cores.h"
#include "launch/recipe/recipe.h"

namespace tarjuma {

// One start of a job in a run folder, as one rank has it.
struct Launch {
  const RunOptions& options;
  Communicator& ranks;
  Recipe recipe;
  CorePlan cores;

  Launch(const RunOptions& run_options, Communicator& job_ranks);

  // Runs `work` with the folder locked, under the watchdog, and listening for stops. Leaves word
  // of how it ended.
  ExitCode in_run_folder(const std::string& if_done, const std::function<void()>& work) const;
  // Returns the data folder: the recipe's own, or data/ in the run's, which is prepared if need be.
  std::filesystem::path provide_data() const;
  // Throws InputError unless all ranks give the same.
  void refuse_difference(std::string_view what, const std::string& content) const;
};

}  // namespace tarjuma
