#pragma once

#include <compare>
#include <cstdint>

#include "datasets/sampling/batch.h"

namespace tarjuma {

// A prediction with this target adds nothing to the loss, its gradient or the counts.
constexpr Token kNoTarget = -1;

struct BatchShape {
  int64_t rows;
  int64_t source_rows;
  int64_t predictions;
  int64_t sequences;

  auto operator<=>(const BatchShape&) const = default;
};

// Rounds up, so that a stage's batches fall into a few shapes.
BatchShape padded_shape(const Batch& batch);

// The rows and predictions that are added belong to no sequence, and the sequences are empty.
Batch pad(Batch batch, const BatchShape& shape);

}  // namespace tarjuma
