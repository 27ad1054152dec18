#include "launch/run_folder.h"

#include <fcntl.h>

#include "comm/job_board.h"
#include "support/error.h"
#include "support/progress.h"
#include "support/ticker.h"
#include "trainer/loop/checkpoints.h"
#include "trainer/loop/synthesis.h"
#include "trainer/loop/testing.h"
#include "trainer/report/report.h"

namespace tarjuma {
namespace {

constexpr std::string_view kLockFile = ".lock";
constexpr std::string_view kRecipeFile = "recipe.toml";
constexpr std::string_view kRecipeHeading = "# Written by tarjuma, with every default filled in.\n";

void refuse_foreign_files(const fs::path& folder) {
  const auto refuse_if = [&](bool is_foreign, std::string_view name) {
    if (!is_foreign || !fs::exists(folder / name)) return;
    throw InputError(
        "{} is not from a tarjuma run, and a run would overwrite it. Choose another --out",
        (folder / name).string());
  };
  // A run writes its recipe before anything else of these.
  const bool is_run = fs::exists(folder / kRecipeFile) &&
                      read_file(folder / kRecipeFile).starts_with(kRecipeHeading);
  refuse_if(!is_run, kRecipeFile);
  for (const std::string_view name : std::initializer_list<std::string_view>{
           "model", "metrics.jsonl", "checkpoints", kScoresFile, kScoreTableFile,
           kTranslationsFolder, kReportFile, kMixFile, kSyntheticFolder}) {
    refuse_if(!is_run && Checkpoints(folder).empty(), name);
  }
}

// Rank 0 posts a pulse every second. Some shared file systems have no locks, or keep them to one
// host, so a job that has not said goodbye is watched for a while. A dead one leaves nothing stuck.
bool has_pulse(const fs::path& folder) {
  constexpr double kSecondsToWatch = 5;
  const JobBoard board(folder);
  const std::optional<Pulse> first = board.pulse(0);
  if (!first || first->has_left || board.ending()) return false;
  if (first->host == host_name() && first->holds_lock) return is_locked(board.pulse_file(0));
  for (const Stopwatch watched; watched.seconds() < kSecondsToWatch; sleep_seconds(0.1)) {
    if (board.pulse(0).value_or(*first).count != first->count) return true;
  }
  return false;
}

}  // namespace

fs::path make_run_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw InputError("{}: cannot make this folder: {}", path.string(), error.message());
  refuse_foreign_files(path);
  return path;
}

RunFolder::RunFolder(const fs::path& path)
    : lock_(make_run_folder(path) / kLockFile, O_RDWR | O_CREAT) {
  constexpr double kSecondsToTry = 2;  // A job that was just killed may still be letting go.
  const Stopwatch tried;
  while (!lock_.try_lock() && tried.seconds() < kSecondsToTry) sleep_seconds(0.05);
  if (!lock_.try_lock() || has_pulse(path)) {
    throw InputError(
        "{}: another job is using this folder. Wait for it, end it with tarjuma stop, or choose "
        "another --out",
        path.string());
  }
  JobBoard(path).clear();
}

bool has_running_job(const fs::path& run_folder) {
  return is_locked(run_folder / kLockFile) || has_pulse(run_folder);
}

void write_recipe(const fs::path& run_folder, const Recipe& recipe) {
  write_file(run_folder / kRecipeFile, std::string(kRecipeHeading) + recipe.resolved_toml);
}

}  // namespace tarjuma
