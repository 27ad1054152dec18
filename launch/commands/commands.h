#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "launch/failure.h"
#include "trainer/devices/options.h"

namespace tarjuma {

struct RunOptions {
  std::filesystem::path recipe;
  std::filesystem::path out;
  std::vector<std::string> overrides;
  int threads = 0;  // For each rank. Zero: its share of the node's cores.
  DeviceOptions device;
};

ExitCode run_command(const RunOptions& options);
ExitCode prepare_command(const RunOptions& options);
ExitCode index_command(const std::filesystem::path& folder);
ExitCode inspect_command(const std::filesystem::path& path);

}  // namespace tarjuma
