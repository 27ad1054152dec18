#include <fmt/format.h>

#include "launch/commands/commands.h"
#include "launch/run_folder.h"
#include "trainer/loop/checkpoints.h"
#include "trainer/loop/metrics.h"
#include "trainer/loop/testing.h"

namespace tarjuma {
namespace {

std::string describe_job(const fs::path& folder) {
  const JobBoard board(folder);
  const std::optional<Pulse> pulse = board.pulse(0);
  if (has_running_job(folder)) {
    if (!pulse) return "starting";
    return fmt::format("running on {} rank{}: {} is {}", pulse->ranks, pulse->ranks == 1 ? "" : "s",
                       pulse->who(), pulse->activity.phase);
  }
  if (const std::optional<Ending> ending = board.ending()) {
    return ending->code == kDone ? ending->message : "not running: " + ending->message;
  }
  return pulse ? fmt::format("not running: it was killed {}", pulse->when()) : "not running";
}

void print_training(const Json& line) {
  const double seconds = line.value("seconds", 0.0);
  fmt::print("stage {}: step {}, after {}", line.value("stage", ""), line.value("step", 0L),
             format_duration(seconds));
  if (const double spent = line.value("progress", 0.0); spent > 0) {
    fmt::print(", {:.0f}% done, {} left", 100 * spent,
               format_duration(seconds * (1 - spent) / spent));
  }
  if (line["loss"].is_number())
    fmt::print("\n  {} loss {:.3f}", line.value("objective", ""), line.value("loss", 0.0));
  fmt::print(", {:.0f} tokens/s\n", line.value("tokens_per_s", 0.0));
}

void print_validation(const Json& line) {
  fmt::print("validation of {} at step {}:\n", line.value("stage", ""), line.value("step", 0L));
  for (const Json& score : line["valid"]) {
    fmt::print("  {} {}: perplexity {:.1f}", score.value("objective", ""),
               score.value("language", ""), score.value("perplexity", 0.0));
    if (score.contains("chrf"))
      fmt::print(", chrF {:.1f}, BLEU {:.1f}", score.value("chrf", 0.0), score.value("bleu", 0.0));
    fmt::print("\n");
  }
}

}  // namespace

ExitCode status_command(const fs::path& folder) {
  if (!fs::is_directory(folder)) throw InputError("{}: there is no such folder", folder.string());
  fmt::print("{}\n", describe_job(folder));
  Json training;
  Json validation;
  read_metrics(folder,
               [&](const Json& line) { (line.contains("valid") ? validation : training) = line; });
  if (training.contains("loss")) print_training(training);
  if (!validation.is_null()) print_validation(validation);
  if (const std::string name = Checkpoints(folder).newest_name(); !name.empty())
    fmt::print("last checkpoint: {}\n", name);
  if (fs::exists(folder / kScoreTableFile)) fmt::print("{}", read_file(folder / kScoreTableFile));
  return kDone;
}

}  // namespace tarjuma
