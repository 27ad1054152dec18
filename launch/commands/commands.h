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
  int ranks = 1;
  int threads = 0;  // For each rank. Zero: its share of the node's cores.
  DeviceOptions device;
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

ExitCode run_command(const RunOptions& options);
ExitCode prepare_command(const RunOptions& options);
ExitCode translate_command(const TranslateOptions& options);
ExitCode score_command(const ScoreOptions& options);
ExitCode index_command(const std::filesystem::path& folder);
ExitCode inspect_command(const std::filesystem::path& path);

}  // namespace tarjuma
