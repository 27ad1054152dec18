#include "datasets/sampling/padding.h"

#include <algorithm>
#include <bit>

#include "support/arithmetic.h"

namespace tarjuma {
namespace {

// To one of `steps` sizes between two powers of two.
int64_t round_up(int64_t count, int64_t steps, int64_t least_unit) {
  const auto power = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(count)));
  const int64_t unit = std::max(power / steps, least_unit);
  return std::max<int64_t>(divide_up(count, unit), 1) * unit;
}

void pad_rows(PackedRows& rows, int64_t total, int64_t sequences) {
  for (auto* values :
       {&rows.tokens, &rows.positions, &rows.languages, &rows.dropout_keys, &rows.factors}) {
    values->resize(total);
  }
  rows.offsets.resize(sequences + 1, rows.offsets.back());
}

}  // namespace

BatchShape padded_shape(const Batch& batch) {
  BatchShape shape{.rows = round_up(std::ssize(batch.tokens), 8, 64),
                   .sequences = round_up(std::ssize(batch.offsets) - 1, 1, 8)};
  if (batch.source.tokens.empty()) {
    shape.predictions = round_up(std::ssize(batch.predicted), 4, 32);
  } else {
    shape.predictions = shape.rows;
    shape.source_rows = round_up(std::ssize(batch.source.tokens), 8, 64);
  }
  return shape;
}

Batch pad(Batch batch, const BatchShape& shape) {
  pad_rows(batch, shape.rows, shape.sequences);
  if (shape.source_rows > 0) pad_rows(batch.source, shape.source_rows, shape.sequences);
  batch.predicted.resize(shape.predictions);
  batch.targets.resize(shape.predictions, kNoTarget);
  batch.predicted_offsets.resize(shape.sequences + 1, batch.predicted_offsets.back());
  return batch;
}

}  // namespace tarjuma
