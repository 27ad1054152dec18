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

void add_filler_sequence(PackedRows& rows, int64_t total) {
  for (auto* values :
       {&rows.tokens, &rows.positions, &rows.languages, &rows.dropout_keys, &rows.factors}) {
    values->resize(total);
  }
  rows.offsets.push_back(static_cast<int32_t>(total));
}

}  // namespace

BatchShape padded_shape(const Batch& batch) {
  const int64_t rows = std::ssize(batch.tokens);
  BatchShape shape{.sequences = std::ssize(batch.offsets) - 1};
  if (batch.source.tokens.empty()) {
    shape.rows = round_up(rows, 8, 64);
    shape.predictions = round_up(std::ssize(batch.predicted), 4, 32);
  } else {
    // Both sides always get a filler, so that the decoder's has something to attend to.
    shape.rows = shape.predictions = round_up(rows + 1, 8, 64);
    shape.source_rows = round_up(std::ssize(batch.source.tokens) + 1, 8, 64);
  }
  shape.sequences = round_up(shape.sequences + (shape.rows > rows ? 1 : 0), 1, 8);
  shape.longest = round_up(pad(batch, shape).longest(), 1, 256);
  return shape;
}

Batch pad(Batch batch, const BatchShape& shape) {
  if (shape.rows > std::ssize(batch.tokens)) {
    add_filler_sequence(batch, shape.rows);
    batch.predicted_offsets.push_back(0);
  }
  if (shape.source_rows > 0) {
    add_filler_sequence(batch.source, shape.source_rows);
    batch.source.offsets.resize(shape.sequences + 1, batch.source.offsets.back());
  }
  // The last sequence, real or not, is asked for its last row again and again.
  batch.predicted.resize(shape.predictions, static_cast<int32_t>(shape.rows - 1));
  batch.targets.resize(shape.predictions, kNoTarget);
  batch.predicted_offsets.back() = static_cast<int32_t>(shape.predictions);
  for (auto* offsets : {&batch.offsets, &batch.predicted_offsets}) {
    offsets->resize(shape.sequences + 1, offsets->back());
  }
  return batch;
}

}  // namespace tarjuma
