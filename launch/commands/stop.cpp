#include <spdlog/spdlog.h>

#include "launch/commands/commands.h"
#include "launch/run_folder.h"
#include "support/error.h"
#include "support/ticker.h"

namespace tarjuma {

ExitCode stop_command(const StopOptions& options) {
  if (!fs::is_directory(options.folder))
    throw InputError("{}: there is no such folder", options.folder.string());
  if (!has_running_job(options.folder)) {
    spdlog::info("no job is running in {}", options.folder.string());
    return kDone;
  }
  const JobBoard board(options.folder);
  spdlog::info("waiting for the job to save");
  do {
    // Again and again, since a job that is just starting clears its board.
    if (!board.ask_to_stop(!options.forbids_requeue) && board.pulse(0)) {
      throw Error("{}: cannot write there. Send the job SIGUSR1 instead", options.folder.string());
    }
    sleep_seconds(0.2);
  } while (has_running_job(options.folder));
  spdlog::info("it has ended");
  return kDone;
}

}  // namespace tarjuma
