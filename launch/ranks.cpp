#include "launch/ranks.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <vector>

#include "launch/child.h"
#include "launch/environment.h"
#include "launch/signals.h"
#include "support/error.h"
#include "support/files.h"
#include "support/progress.h"
#include "support/ticker.h"

namespace tarjuma {
namespace {

std::atomic<pid_t> mpirun_process = 0;

bool has_pmix() { return is_set("OMPI_COMM_WORLD_SIZE") || is_set("PMIX_RANK"); }

// How many the launcher says that it has started. An interactive shell under srun is one of them.
int64_t launched_copies() {
  if (is_set("OMPI_COMM_WORLD_SIZE")) return number_in("OMPI_COMM_WORLD_SIZE");
  if (is_set("PMI_SIZE")) return number_in("PMI_SIZE");
  return is_set("SLURM_PTY_PORT") ? 0 : number_in("SLURM_STEP_NUM_TASKS");
}

[[noreturn]] void fail_as_unjoined() {
  throw InputError(
      "the launcher started {} copies of tarjuma that MPI cannot join, so each would be rank 0. "
      "Use srun --mpi=pmix, or this mpirun: {}. If they are meant to be separate runs, add --ranks "
      "1",
      launched_copies(), mpirun_path());
}

// Often all ranks meet the same error. The lowest speaks first, and its end silences the rest.
void let_lower_ranks_speak(int64_t rank) { sleep_seconds(2 * std::log2(rank + 1)); }

}  // namespace

bool is_under_launcher() { return has_pmix() || (is_set("PMI_RANK") && !mpi_needs_pmix()); }

std::string mpirun_path() {
  const char* chosen = std::getenv("TARJUMA_MPIRUN");
  if (chosen != nullptr) return chosen;
  const fs::path installed = fs::path(own_path()).replace_filename("tarjuma-mpirun");
  return fs::exists(installed) ? installed.string() : TARJUMA_MPIRUN;
}

std::string own_path() { return fs::read_symlink("/proc/self/exe"); }

int run_under_mpirun(int ranks, std::span<char*> arguments) {
  if (access(mpirun_path().c_str(), X_OK) != 0) {
    throw Error("cannot start {}: {}. Start the ranks with your own mpirun", mpirun_path(),
                last_system_error());
  }
  // Ranks of one node need only shared memory, and start sooner if no network is probed.
  setenv("OMPI_MCA_pml", "ob1", /*replace=*/0);
  setenv("OMPI_MCA_btl", "^tcp,openib,uct,ofi", /*replace=*/0);
  std::vector<std::string> words{mpirun_path(), "--oversubscribe",
                                 "--bind-to",   "none",
                                 "--host",      fmt::format("localhost:{}", ranks),
                                 "-np",         std::to_string(ranks)};
  if (geteuid() == 0) words.emplace_back("--allow-run-as-root");
  words.push_back(own_path());
  words.insert(words.end(), arguments.begin() + 1, arguments.end());
  mpirun_process = start_child(words, Descriptor("/dev/null", O_RDONLY).number(), STDOUT_FILENO);
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1})
    on_signal(signal, [](int /*signal*/) { kill(mpirun_process, SIGUSR1); });
  on_signal(SIGCONT, [](int /*signal*/) { kill(mpirun_process, SIGCONT); });
  on_signal(SIGTSTP, [](int /*signal*/) {
    kill(mpirun_process, SIGTSTP);
    raise(SIGSTOP);
  });
  const int code = wait_for_child(mpirun_process);
  return code == 128 + SIGUSR1 ? kResumable : code;  // It came before the ranks could listen.
}

void refuse_unjoined_copies() {
  if (launched_copies() <= 1 || is_under_launcher()) return;
  let_lower_ranks_speak(number_in(is_set("PMI_RANK") ? "PMI_RANK" : "SLURM_PROCID"));
  fail_as_unjoined();
}

ExitCode run_on_ranks(const std::function<ExitCode(Communicator&)>& work) {
  const std::unique_ptr<Communicator> ranks = is_under_launcher() ? mpi_ranks() : single_process();
  start_logging(/*quiet=*/!ranks->is_first());
  try {
    if (is_under_launcher() && launched_copies() > ranks->size()) fail_as_unjoined();
    return work(*ranks);
  } catch (...) {
    if (ranks->size() == 1) throw;
    let_lower_ranks_speak(ranks->rank());
    ranks->abort(report_failure(
        ranks->is_first() ? "" : fmt::format("rank {} on {}: ", ranks->rank(), host_name())));
  }
  return kFailed;
}

}  // namespace tarjuma
