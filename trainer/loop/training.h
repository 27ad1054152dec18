#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "comm/communicator.h"
#include "datasets/shards/prepared_data.h"
#include "trainer/loop/checkpoints.h"
#include "trainer/loop/options.h"

namespace tarjuma {

// What a run is given. The last three fields change its speed, and not its result.
struct Job {
  const TrainingOptions& options;
  const PreparedData& data;
  Json recipe;  // Stored in checkpoints.
  std::filesystem::path folder;
  Communicator& communicator;
  std::function<bool()> stop_requested;
  int threads = 1;
  int64_t memory_limit = 0;  // Bytes for each rank. Zero: its share of what the node has free.
};

enum class Outcome : uint8_t { finished, stopped };

// Trains each stage from the result of the one before, and writes the last result to model/.
Outcome train(const Job& job, const std::optional<Checkpoint>& resume_from);

}  // namespace tarjuma
