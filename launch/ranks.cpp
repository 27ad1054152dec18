#include "launch/ranks.h"

#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "support/error.h"
#include "support/files.h"
#include "support/progress.h"

namespace tarjuma {
namespace {

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

}  // namespace

bool is_under_launcher() {
  return is_set("OMPI_COMM_WORLD_SIZE") || is_set("PMIX_RANK") || is_set("PMI_RANK");
}

std::string mpirun_path() {
  const char* chosen = std::getenv("TARJUMA_MPIRUN");
  return chosen != nullptr ? chosen : TARJUMA_MPIRUN;
}

void relaunch_under_mpirun(int ranks, std::span<char*> arguments) {
  // Ranks of one node need only shared memory, and start sooner if no network is probed.
  setenv("OMPI_MCA_pml", "ob1", /*replace=*/0);
  setenv("OMPI_MCA_btl", "^tcp,openib,uct,ofi", /*replace=*/0);
  std::vector<std::string> words{mpirun_path(), "--oversubscribe",
                                 "--bind-to",   "none",
                                 "--host",      fmt::format("localhost:{}", ranks),
                                 "-np",         std::to_string(ranks)};
  if (geteuid() == 0) words.emplace_back("--allow-run-as-root");
  words.push_back(fs::read_symlink("/proc/self/exe"));
  words.insert(words.end(), arguments.begin() + 1, arguments.end());
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execv(pointers[0], pointers.data());
  throw Error("cannot start {}: {}. Start the ranks with your own mpirun", words[0],
              last_system_error());
}

ExitCode run_on_ranks(const std::function<ExitCode(Communicator&)>& work) {
  const std::unique_ptr<Communicator> ranks = is_under_launcher() ? mpi_ranks() : single_process();
  start_logging(/*quiet=*/!ranks->is_first());
  try {
    return work(*ranks);
  } catch (...) {
    if (ranks->size() == 1) throw;
    // Often all ranks meet the same error. The lowest speaks first, and its abort silences the
    // rest.
    std::this_thread::sleep_for(std::chrono::duration<double>(2 * std::log2(ranks->rank() + 1)));
    ranks->abort(report_failure(ranks->is_first() ? "" : fmt::format("rank {}: ", ranks->rank())));
  }
  return kFailed;
}

}  // namespace tarjuma
