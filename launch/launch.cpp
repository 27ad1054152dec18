#include "launch/launch.h"

#include <spdlog/spdlog.h>

#include <optional>

#include "comm/watchdog.h"
#include "datasets/prepare/prepare.h"
#include "datasets/shards/prepared_data.h"
#include "launch/run_folder.h"
#include "launch/signals.h"
#include "support/checksum.h"
#include "support/progress.h"
#include "support/stop.h"
#include "trainer/loop/checkpoints.h"

namespace tarjuma {
namespace {

// Reading the text on every rank would cost as much as preparing it.
std::string sizes_of_text(const PrepareOptions& options) {
  std::string sizes;
  for (const CorpusOptions& corpus : options.corpora) {
    for (const AlignedFiles& files : corpus.parts) {
      for (const fs::path& file : files) sizes += fmt::format("{} ", fs::file_size(file));
    }
  }
  return sizes;
}

}  // namespace

Launch::Launch(const RunOptions& run_options, Communicator& job_ranks)
    : options(run_options),
      ranks(job_ranks),
      recipe(load_recipe(options.recipe, options.overrides)),
      cores(ranks, options.threads) {
  refuse_difference("recipe", recipe.resolved_json);
  refuse_difference("--gradients", options.gradients);
}

ExitCode Launch::in_run_folder(const std::string& if_done,
                               const std::function<void()>& work) const {
  std::optional<RunFolder> folder;
  if (ranks.is_first()) folder.emplace(options.out);
  const JobBoard board(options.out);
  const Watchdog watchdog(ranks, board, options.watchdog_seconds);
  const std::jthread listener = listen_for_stops(board);
  try {
    work();
    if (ranks.is_first()) board.post(Ending{kDone, if_done});
    return kDone;
  } catch (const Stopped&) {
    end_progress();
    if (ranks.is_first()) board.post(Ending{kResumable, "stopped on request"});
    spdlog::info("stopped and saved. Run the same command to go on");
    return kResumable;
  } catch (...) {
    board.post(describe_failure());
    throw;
  }
}

fs::path Launch::provide_data() const {
  const auto on_first = [&](const std::function<void()>& work) {
    together(ranks, ranks.is_first() ? work : [] {});
  };
  if (!recipe.data.empty()) {
    enter_phase("checking the data");
    on_first([&] { PreparedData(recipe.data).verify_shards_newer_than_manifest(); });
    return recipe.data;
  }
  const Stopwatch stopwatch;
  const Preparation preparation{recipe.text, options.out / "data"};
  bool has_work = false;
  on_first([&] {
    has_work =
        preparation.begin(cores.bind_to_node(),
                          Checkpoints(options.out).empty() ? IfStale::replace : IfStale::refuse);
  });
  const int threads = cores.bind_to_share();
  if (ranks.broadcast(has_work ? "work" : "").empty()) return preparation.folder;
  refuse_difference("text", sizes_of_text(recipe.text));
  together(ranks, [&] { preparation.encode(threads, {ranks.rank(), ranks.size()}); });
  on_first([&] { preparation.finish(); });
  spdlog::info("prepared in {}", format_duration(stopwatch.seconds()));
  return preparation.folder;
}

void Launch::refuse_difference(std::string_view what, const std::string& content) const {
  const std::string own = checksum(content);
  const std::vector<std::string> all = ranks.gather(own + host_name());
  for (int rank = 1; rank < ranks.size(); ++rank) {
    if (all[rank].starts_with(all[0].substr(0, own.size()))) continue;
    throw InputError(
        "rank {} on {} sees another {} than rank 0 on {}. Give all the same command, and files "
        "that all nodes share",
        rank, all[rank].substr(own.size()), what, all[0].substr(own.size()));
  }
}

}  // namespace tarjuma
