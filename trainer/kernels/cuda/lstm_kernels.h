#pragma once

#include "trainer/kernels/cuda/portable.h"

// The LSTM cell. A thread takes one unit of one row.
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
      const float sum = gates.get(row, column) + bias[column];
      const float value = gate == 2 ? std::tanh(sum) : 1 / (1 + std::exp(-sum));
      gates.set(row, column, value);
      return value;
    };
    const float kept = activate(0) * activate(2) + activate(1) * cell_before.get(row, unit);
    cell.set(row, unit, kept);
    hidden.set(row, unit, activate(3) * std::tanh(kept));
  }
};

struct CellBackward : CellArguments {
  Matrix d_hidden, d_cell, d_cell_before;

  template <typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& /*group*/) const {
    const int width = cell.width;
    const int64_t row = task / width;
    const auto unit = static_cast<int>(task % width);
    const float input = gates.get(row, unit);
    const float forget = gates.get(row, width + unit);
    const float candidate = gates.get(row, 2 * width + unit);
    const float output = gates.get(row, 3 * width + unit);
    const float squashed = std::tanh(cell.get(row, unit));
    const float d_squashed = d_hidden.get(row, unit) * output;
    const float d_kept = d_cell.get(row, unit) + d_squashed * (1 - squashed * squashed);
    gates.set(row, unit, d_kept * candidate * input * (1 - input));
    gates.set(row, width + unit, d_kept * cell_before.get(row, unit) * forget * (1 - forget));
    gates.set(row, 2 * width + unit, d_kept * input * (1 - candidate * candidate));
    gates.set(row, 3 * width + unit, d_squashed * squashed * (1 - output));
    d_cell_before.add(row, unit, d_kept * forget);
  }
};

}  // namespace tarjuma::gpu
