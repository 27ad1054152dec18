#pragma once

#include "trainer/kernels/cuda/packs.h"

// The LSTM cell, in float32. A thread takes one unit of one row.
namespace tarjuma::gpu {

struct CellArguments {
  static constexpr int kLanes = 1;
  Matrix gates, cell_before, cell;

  int64_t tasks() const { return cell.rows * cell.width; }
};

struct Cell : CellArguments {
  Matrix hidden;
  const float* bias;

  template <typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& /*group*/) const {
    const int64_t row = task / cell.width;
    const auto unit = static_cast<int>(task % cell.width);
    const auto activate = [&](int gate) {
      const int column = gate * cell.width + unit;
      const float sum = gates.at(row, column) + bias[column];
      const float value = gate == 2 ? std::tanh(sum) : 1 / (1 + std::exp(-sum));
      gates.at(row, column) = value;
      return value;
    };
    const float kept = activate(0) * activate(2) + activate(1) * cell_before.at(row, unit);
    cell.at(row, unit) = kept;
    hidden.at(row, unit) = activate(3) * std::tanh(kept);
  }
};

struct CellBackward : CellArguments {
  Matrix d_hidden, d_cell, d_cell_before;

  template <typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& /*group*/) const {
    const int width = cell.width;
    const int64_t row = task / width;
    const auto unit = static_cast<int>(task % width);
    const float input = gates.at(row, unit);
    const float forget = gates.at(row, width + unit);
    const float candidate = gates.at(row, 2 * width + unit);
    const float output = gates.at(row, 3 * width + unit);
    const float squashed = std::tanh(cell.at(row, unit));
    const float d_squashed = d_hidden.at(row, unit) * output;
    const float d_kept = d_cell.at(row, unit) + d_squashed * (1 - squashed * squashed);
    gates.at(row, unit) = d_kept * candidate * input * (1 - input);
    gates.at(row, width + unit) = d_kept * cell_before.at(row, unit) * forget * (1 - forget);
    gates.at(row, 2 * width + unit) = d_kept * input * (1 - candidate * candidate);
    gates.at(row, 3 * width + unit) = d_squashed * squashed * (1 - output);
    d_cell_before.at(row, unit) += d_kept * forget;
  }
};

}  // namespace tarjuma::gpu
