#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "launch/failure.h"

namespace tarjuma {

struct RunOptions {
  std::filesystem::path recipe;
  std::filesystem::path out;
  std::vector<std::string> overrides;
  int threads = 0;  // For each rank. Zero: its share of the node's cores.
  std::string device = "auto";
  double memory_limit = 0;  // Bytes for each rank. Zero: its share of what is free.
};

ExitCode run_command(const RunOptions& options);
ExitCode prepare_command(const RunOptions& options);
ExitCode index_command(const std::filesystem::path& folder);
ExitCode inspect_command(const std::filesystem::path& path);

}  // namespace tarjuma
