#pragma once

#include <filesystem>

#include "trainer/model/model.h"

namespace tarjuma {

struct DeviceTraits;

// A model with its parameters, allocated. An LSTM is in float32, whatever the precision.
struct Network {
  Network(const ModelOptions& options, at::Device place, at::ScalarType precision, Use use);
  // For translating, from a folder that `check_model` has passed. Its weights must not be changed.
  Network(const std::filesystem::path& folder, const ModelOptions& options,
          const DeviceTraits& device);

  // Takes what it can from a model folder with the same vocabulary and widths. If that model has
  // no decoder, the decoder starts as its encoder. The rest starts fresh: attention to the source,
  // and new languages.
  void grow_from(const std::filesystem::path& folder, Key key) const;

  Parameters parameters;
  std::unique_ptr<const Model> owned;
  const Model& model;
};

}  // namespace tarjuma
