#pragma once

#include <deque>
#include <filesystem>
#include <span>

#include "trainer/decode/ensemble.h"
#include "trainer/decode/translator.h"
#include "trainer/devices/device.h"
#include "trainer/model/network.h"

namespace tarjuma {

// Either language may be empty, if the model leaves no choice. Throws InputError, naming `folder`,
// unless it has learnt that direction.
Direction choose_direction(const std::filesystem::path& folder, const ModelOptions& model,
                           const Direction& wanted);

// One model folder or an ensemble of them, ready to translate.
class LoadedModels {
 public:
  // Either language may be empty, if the models leave no choice. Throws InputError unless all have
  // learnt that direction and can work together.
  LoadedModels(std::span<const std::filesystem::path> folders, Direction wanted,
               const DeviceTraits& device);

  const Vocabulary& vocabulary() const { return vocabulary_; }
  const Factoring& factoring() const { return factoring_; }
  const Direction& direction() const { return direction_; }
  const ModelOptions& options() const { return networks_[0].model.options(); }
  Ensemble ensemble() const;

 private:
  Vocabulary vocabulary_;
  Factoring factoring_;
  Direction direction_;
  std::deque<Network> networks_;
};

}  // namespace tarjuma
