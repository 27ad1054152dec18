#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "launch/failure.h"
#include "trainer/decode/options.h"
#include "trainer/devices/options.h"
#include "trainer/score/tokenise.h"

namespace tarjuma {

struct RunOptions {
  std::filesystem::path recipe;
  std::filesystem::path out;
  std::vector<std::string> overrides;
  int ranks = 0;    // To start on this node. Zero: whatever the launcher gives.
  int threads = 0;  // For each rank. Zero: its share of the node's cores.
  DeviceOptions device;
  std::string gradients = "fp32";  // Or bf16, between ranks.
  double watchdog_seconds = 300;
};

struct InitOptions {
  std::vector<std::filesystem::path> train;
  std::vector<std::filesystem::path> valid;
  std::vector<std::filesystem::path> test;
  std::vector<std::string> mono;       // FILE or LANGUAGE=FILE.
  std::vector<std::string> languages;  // Of each two files, or of a table's columns.
  std::vector<std::string> columns;
  std::string from;
  std::string to;
  std::string time = "30m";
  std::string device = "cpu";
  int cores = 2;
};

struct ExportOptions {
  std::filesystem::path model;
  std::string format;
  std::filesystem::path out;
  std::string from;
  std::string to;
};

struct TranslateOptions {
  std::filesystem::path model;
  std::vector<std::filesystem::path> other_models;
  std::filesystem::path input;  // Empty for standard input.
  std::filesystem::path given;  // Translations to score, or empty.
  std::string from;
  std::string to;
  SearchOptions search;
  int64_t nbest = 0;  // Zero for plain text.
  uint64_t seed = 1;
  int64_t batch_tokens = 0;  // Zero for the device's.
  int threads = 0;
  DeviceOptions device;
};

struct ScoreOptions {
  std::vector<std::filesystem::path> references;
  std::vector<std::filesystem::path> hypotheses;
  Tokeniser tokeniser = Tokeniser::thirteen_a;
  bool json = false;
  bool bootstrap = false;
  int64_t samples = 1000;
};

struct TaggerOptions {
  std::filesystem::path tagger;
  std::filesystem::path input;  // A treebank, or text to factor.
  bool json = false;
};

struct SubmitOptions {
  std::filesystem::path recipe;
  std::filesystem::path out;
  std::vector<std::string> overrides;
  std::vector<std::string> run_options;
  int nodes = 1;
  int gpus_per_node = 0;
  int ranks_per_node = 0;             // Zero: one for each GPU, or else one.
  std::vector<std::string> requests;  // Further options of sbatch.
  std::string launcher = "srun";
  bool prepares = false;
  bool is_dry_run = false;
};

struct RequeueOptions {
  std::filesystem::path folder;
  int status = 0;
};

struct StopOptions {
  std::filesystem::path folder;
  bool forbids_requeue = false;
};

ExitCode init_command(const InitOptions& options);
ExitCode export_command(const ExportOptions& options);
ExitCode run_command(const RunOptions& options);
ExitCode prepare_command(const RunOptions& options);
ExitCode translate_command(const TranslateOptions& options);
ExitCode score_command(const ScoreOptions& options);
ExitCode train_tagger_command(const TaggerOptions& options);
ExitCode evaluate_tagger_command(const TaggerOptions& options);
ExitCode factor_command(const TaggerOptions& options);
ExitCode submit_command(const SubmitOptions& options);
int requeue_command(const RequeueOptions& options);
ExitCode stop_command(const StopOptions& options);
ExitCode status_command(const std::filesystem::path& folder);
ExitCode doctor_command(const RunOptions& options);
ExitCode index_command(const std::filesystem::path& folder);
ExitCode inspect_command(const std::filesystem::path& path);

}  // namespace tarjuma
