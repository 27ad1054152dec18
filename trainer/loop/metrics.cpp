#include "trainer/loop/metrics.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <ctime>
#include <utility>

#include "trainer/export/tensorboard.h"

namespace tarjuma {
namespace {

using Line = nlohmann::ordered_json;

// Cuts metrics.jsonl back, and makes the events agree with it. Returns their file.
fs::path rewind(const fs::path& run_folder, int64_t bytes) {
  fs::path file = run_folder / kTensorBoardFolder / kEventsFile;
  if (fs::exists(file) && std::cmp_equal(bytes, fs::file_size(run_folder / kMetricsFile)))
    return file;
  fs::resize_file(run_folder / kMetricsFile, bytes);
  std::string events = first_event();
  double wall_time = 0;
  read_metrics(run_folder, [&](const Json& line) {
    wall_time = line.value("wall_time", wall_time);
    events += event_of(line, wall_time);
  });
  fs::create_directories(file.parent_path());
  write_file(file, events);
  return file;
}

}  // namespace

void read_metrics(const fs::path& run_folder, const std::function<void(const Json&)>& visit) {
  std::ifstream file(run_folder / kMetricsFile);
  for (std::string text; std::getline(file, text);) {
    const Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (line.is_object()) visit(line);
  }
}

Metrics::Metrics(const fs::path& run_folder, int64_t bytes)
    : file_(run_folder / kMetricsFile, O_WRONLY | O_CREAT | O_APPEND),
      bytes_(std::min(bytes, static_cast<int64_t>(fs::file_size(run_folder / kMetricsFile)))),
      events_(rewind(run_folder, bytes_), O_WRONLY | O_APPEND) {}

void Metrics::report_training(const StageState& state, const TrainingReport& report) {
  const Tally& tally = state.tallies[static_cast<size_t>(report.objective)];
  const double predictions = std::max(tally.predictions, 1.0);
  const double loss = tally.loss / predictions;
  const double tokens_per_s = report.pace.tokens / report.pace.seconds;
  const double data_wait = report.pace.waiting_for_data / report.pace.seconds;
  const double rank_wait = report.pace.waiting_for_ranks / report.pace.seconds;
  const double compute = 1 - data_wait - rank_wait;
  const double spent = std::min(report.spent, 1.0);
  append(Line{{"stage", state.name},
              {"step", state.step},
              {"objective", name_of(report.objective)},
              {"loss", tally.updates > 0 ? Line(loss) : Line()},
              {"accuracy", 100 * tally.correct / predictions},
              {"gradient_norm", tally.gradient_norm / tally.updates},
              {"skipped", static_cast<int64_t>(tally.skipped)},
              {"learning_rate", report.learning_rate},
              {"tokens_per_s", tokens_per_s},
              {"compute", compute},
              {"data_wait", data_wait},
              {"rank_wait", rank_wait},
              {"seconds", state.seconds},
              {"progress", spent},
              {"wall_time", std::time(nullptr)}});
  if (tally.skipped > 0) {
    spdlog::warn("{} step {}: skipped {} of the latest {} updates, whose gradients were not finite",
                 state.name, state.step, tally.skipped, name_of(report.objective));
  }
  show_progress(state.name, spent,
                fmt::format("step {}  {} loss {:.3f}  {:.0f} tokens/s  {} left  compute {:.0f}% "
                            "comm {:.0f}% data {:.0f}%",
                            state.step, name_of(report.objective), tally.loss / tally.predictions,
                            tokens_per_s, format_duration(state.seconds * (1 - spent) / spent),
                            100 * compute, 100 * rank_wait, 100 * data_wait));
}

void Metrics::report_validation(const StageState& state, std::span<const ValidationScore> scores) {
  Line entries = Line::array();
  for (const ValidationScore& score : scores) {
    entries.push_back({{"objective", name_of(score.objective)},
                       {"language", score.language},
                       {"perplexity", score.perplexity},
                       {"accuracy", score.accuracy},
                       {"unigram_perplexity", score.unigram_perplexity}});
    std::string translated;
    if (score.translated) {
      entries.back().update({{"chrf", score.translated->chrf}, {"bleu", score.translated->bleu}});
      translated =
          fmt::format(", chrF {:.1f}, BLEU {:.1f}", score.translated->chrf, score.translated->bleu);
    }
    spdlog::info("{} step {}: valid {} {}: perplexity {:.1f} (unigram {:.1f}), accuracy {:.1f}%{}",
                 state.name, state.step, name_of(score.objective), score.language, score.perplexity,
                 score.unigram_perplexity, score.accuracy, translated);
  }
  append(Line{{"stage", state.name},
              {"step", state.step},
              {"perplexity", state.perplexity},
              {"valid", entries}});
}

void Metrics::append(const Line& line) {
  const std::string text = line.dump() + '\n';
  file_.write(text);
  bytes_ += std::ssize(text);
  events_.write(event_of(line, static_cast<double>(std::time(nullptr))));
}

}  // namespace tarjuma
