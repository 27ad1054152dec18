#pragma once

#include <filesystem>

#include "trainer/model/transformer.h"

namespace tarjuma {

// A model with its parameters, allocated.
struct Network {
  Network(const ModelOptions& options, at::Device place, at::ScalarType precision, Use use);

  // Takes what it can from a model folder with the same vocabulary and widths. If that model has
  // no decoder, the decoder starts as its encoder. The rest starts fresh: attention to the source,
  // and new languages.
  void grow_from(const std::filesystem::path& folder, Key key) const;

  Parameters parameters;
  Transformer model;
};

}  // namespace tarjuma
