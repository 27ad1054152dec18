#pragma once

#include <filesystem>

#include "trainer/model/model.h"

namespace tarjuma {

// A model with its parameters, allocated. An LSTM is in float32, whatever the precision.
struct Network {
  Network(const ModelOptions& options, at::Device place, at::ScalarType precision, Use use);

  // Takes what it can from a model folder with the same vocabulary and widths. If that model has
  // no decoder, the decoder starts as its encoder. The rest starts fresh: attention to the source,
  // and new languages.
  void grow_from(const std::filesystem::path& folder, Key key) const;

  Parameters parameters;
  std::unique_ptr<const Model> owned;
  const Model& model;
};

}  // namespace tarjuma
