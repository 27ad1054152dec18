#include <spdlog/spdlog.h>

#include <iterator>

#include "datasets/prepare/workbench.h"
#include "launch/child.h"
#include "launch/commands/commands.h"
#include "launch/environment.h"
#include "support/files.h"
#include "trainer/loop/checkpoints.h"
#include "trainer/loop/testing.h"

namespace tarjuma {
namespace {

constexpr int kMostFruitlessStarts = 3;

// Changes whenever a start has kept any work.
std::string mark_of_progress(const fs::path& folder) {
  const auto files_in = [](const fs::path& path) {
    std::error_code absent;
    return std::distance(fs::directory_iterator(path, absent), {});
  };
  return fmt::format("{} {} {} {}", files_in(Workbench(folder / "data").folder()),
                     files_in(folder / "data"), Checkpoints(folder).newest_name(),
                     files_in(folder / kTranslationsFolder));
}

// Of this job, in a row, including the one that has just ended.
int count_fruitless_starts(const fs::path& folder, const std::string& job) {
  const fs::path path = folder / ".requeues.json";
  const Json before = Json::parse(std::ifstream(path), nullptr, /*allow_exceptions=*/false);
  const std::string mark = job + " " + mark_of_progress(folder);
  const int count =
      before.is_object() && before.value("mark", "") == mark ? before.value("count", 0) + 1 : 0;
  write_file(path, Json{{"mark", mark}, {"count", count}}.dump());
  return count;
}

// scontrol would bring even a cancelled job back.
bool was_cancelled(const std::string& job) {
  const std::string state =
      output_of({"squeue", "--noheader", "--states=all", "--jobs", job, "--format=%T %r"});
  return !state.starts_with("RUNNING") && !state.contains("TimeLimit");
}

}  // namespace

int requeue_command(const RequeueOptions& options) {
  if (!is_set("SLURM_JOB_ID"))
    throw InputError("requeue is the last line of a batch script, and this is no SLURM job");
  const std::string job = std::to_string(number_in("SLURM_JOB_ID"));
  const JobBoard board(options.folder);
  // A launcher may give the code of a rank that it killed, where the board has the cause.
  const bool is_plain = options.status == kDone || options.status == kBadInput;
  const int code = is_plain ? options.status : board.ending().value_or(Ending{kResumable}).code;
  if (code != kResumable || !board.may_requeue() || was_cancelled(job)) return code;
  if (count_fruitless_starts(options.folder, job) >= kMostFruitlessStarts) {
    throw Error(
        "{} starts in a row made no progress, so the job is not requeued. Mend the cause above, or "
        "ask for more time",
        kMostFruitlessStarts);
  }
  spdlog::info("requeueing job {}", job);
  output_of({"scontrol", "requeue", job});
  return kResumable;
}

}  // namespace tarjuma
