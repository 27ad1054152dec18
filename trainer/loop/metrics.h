#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "support/files.h"
#include "support/progress.h"
#include "trainer/loop/state.h"
#include "trainer/loop/validation.h"

namespace tarjuma {

constexpr std::string_view kMetricsFile = "metrics.jsonl";

// Passes over any line that is not whole.
void read_metrics(const fs::path& run_folder, const std::function<void(const Json& line)>& visit);

// Sums over the updates since the last line, whatever their objective.
struct Pace {
  double tokens = 0;
  double seconds = 0;
  double waiting_for_data = 0;
  double waiting_for_ranks = 0;
};

struct TrainingReport {
  Objective objective;
  double learning_rate;
  Pace pace;
  double spent;  // The part of the budget.
};

// Tells metrics.jsonl, TensorBoard and the console how training goes.
class Metrics {
 public:
  // Cuts the file back to `bytes`, its length at the checkpoint that the run resumes from.
  Metrics(const fs::path& run_folder, int64_t bytes);

  void report_training(const StageState& state, const TrainingReport& report);
  void report_validation(const StageState& state, std::span<const ValidationScore> scores);
  int64_t bytes() const { return bytes_; }
  // Any thread may call this.
  void sync() const { file_.sync(); }

 private:
  void append(const nlohmann::ordered_json& line);

  Descriptor file_;
  int64_t bytes_;
  Descriptor events_;
};

}  // namespace tarjuma
