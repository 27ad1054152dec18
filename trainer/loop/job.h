#pragma once

#include <filesystem>

#include "comm/communicator.h"
#include "datasets/shards/prepared_data.h"
#include "support/record.h"
#include "trainer/devices/device.h"
#include "trainer/loop/options.h"

namespace tarjuma {

// What a run is given.
struct Job {
  const TrainingOptions& options;
  const PreparedData& data;
  Json recipe;  // Stored in checkpoints.
  std::filesystem::path folder;
  Communicator& communicator;
  Device& device;
  at::ScalarType gradients_sent_as = at::kFloat;

  Job on(const PreparedData& other_data) const {
    return {options, other_data, recipe, folder, communicator, device, gradients_sent_as};
  }
};

}  // namespace tarjuma
