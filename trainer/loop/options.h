#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/sampling/options.h"
#include "trainer/decode/options.h"
#include "trainer/model/options.h"
#include "trainer/score/tokenise.h"

namespace tarjuma {

enum class Schedule : uint8_t { constant, inverse_sqrt, warmup_decay };
constexpr std::array<std::string_view, 3> kScheduleNames{"constant", "inverse_sqrt",
                                                         "warmup_decay"};

struct ScheduleOptions {
  Schedule kind = Schedule::constant;
  double learning_rate = 1e-4;  // The peak.
  int64_t warmup = 0;           // Updates.
  double decay = 0.6;           // The last part of the budget, over which warmup_decay falls to 0.
};

enum class OptimiserKind : uint8_t { adam, adamw, sgd, muon };
constexpr std::array<std::string_view, 4> kOptimiserNames{"adam", "adamw", "sgd", "muon"};

struct OptimiserOptions {
  OptimiserKind kind = OptimiserKind::adam;
  SizeUnit loss_over = SizeUnit::tokens;  // What the summed loss is divided by.
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;  // Decoupled: AdamW if positive.
  double clip = 5;          // Zero for none.
  int64_t average = 0;      // If positive, the result is a moving average over this many updates.
};

// What decides the best weights of a stage that translates. Other stages go by perplexity.
enum class ValidMetric : uint8_t { chrf, bleu, perplexity };
constexpr std::array<std::string_view, 3> kValidMetricNames{"chrf", "bleu", "perplexity"};

struct StageOptions {
  std::string name;
  SamplingOptions sampling;
  OptimiserOptions optimiser;
  ScheduleOptions schedule;
  int64_t steps = 0;   // The budget is one
  double seconds = 0;  // of these two.
  // If positive, the stage begins by back-translating this many lines of each language.
  int64_t synthetic_lines = 0;
  double label_smoothing = 0.1;
  ValidMetric valid_metric = ValidMetric::chrf;
  int64_t valid_every = 1000;
  int64_t patience = 0;  // Validations in a row without a new best that end the stage. 0: never.
  int64_t save_every = 1000;
  double save_seconds = 900;
};

struct TestOptions {
  SearchOptions search;
  Tokeniser tokeniser = Tokeniser::thirteen_a;
};

struct TrainingOptions {
  int64_t seed = 1;
  int64_t log_every = 10;
  ModelOptions model;
  std::filesystem::path start_from;  // A model folder, or empty.
  std::vector<StageOptions> stages;
  TestOptions test;
};

}  // namespace tarjuma
