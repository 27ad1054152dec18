#pragma once

#include "trainer/kernels/cuda/row_kernels.h"

// Kernels that sum down columns, into the gradients of parameters.
namespace tarjuma::gpu {

// A task is one pack of columns in a block of rows, and its lanes share the rows.
struct ColumnWork {
  static constexpr int kLanes = 8;
  static constexpr int kRows = 64;
  Matrix x;

  Format format() const { return x.format(); }
  int64_t tasks() const { return (x.rows + kRows - 1) / kRows * packs_in(x.width); }

  // Adds `terms(row, column)`, which is one pack for each of `sums`.
  template <typename Pack, size_t Count, typename Group, typename Terms>
  TARJUMA_KERNEL void add_up(int64_t task, const Group& group, std::array<float*, Count> sums,
                             const Terms& terms) const {
    const Division place = divide(task, x.width / Pack::kSize);
    const int first = place.quotient * kRows;
    const int column = place.remainder * Pack::kSize;
    std::array<Pack, Count> totals;
    const auto add_row = [&](int row) {
      const std::array<Pack, Count> next = terms(row, column);
      repeat<Count>([&](int k) { totals[k] += next[k]; });
    };
    if (first + kRows <= x.rows && group.lanes == kLanes) {  // So that all loads leave at once.
      repeat<kRows / kLanes>([&](int i) { add_row(first + i * kLanes + group.lane); });
    } else {
      for (int row = first + group.lane; row < first + kRows && row < x.rows; row += group.lanes)
        add_row(row);
    }
    repeat<Count>([&](int k) {
      const Pack total = Pack::of([&](int i) { return group.sum(totals[k][i]); });
      for (int i = group.lane; i < Pack::kSize; i += group.lanes)
        add_atomically(sums[k][column + i], total.pick(i));
    });
  }
};

struct ColumnSums : ColumnWork {
  float* sums;

  template <typename Pack, typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& group) const {
    add_up<Pack>(task, group, std::array{sums},
                 [&](int row, int c) { return std::array{Pack::load(x, row, c)}; });
  }
};

// In these two, x is the gradient of the output.
struct NormSums : ColumnWork {
  Matrix standardised;
  float *d_gain, *d_bias;

  template <typename Pack, typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& group) const {
    add_up<Pack>(task, group, std::array{d_gain, d_bias}, [&](int row, int c) {
      const Pack d_out = Pack::load(x, row, c);
      return std::array{d_out * Pack::load(standardised, row, c), d_out};
    });
  }
};

struct BiasGeluBackward : ColumnWork {
  Matrix slope;
  float* d_bias;

  template <typename Pack, typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& group) const {
    add_up<Pack>(task, group, std::array{d_bias}, [&](int row, int c) {
      const Pack d_in = Pack::load(x, row, c) * Pack::load(slope, row, c);
      d_in.store(slope, row, c);
      return std::array{d_in};
    });
  }
};

// A thread takes one column of a few rows. Neighbours of one id, as languages are, share an atomic.
struct EmbedBackward {
  static constexpr int kLanes = 1;
  static constexpr int kRows = 8;
  Table gradient;
  Matrix d_out;

  Format format() const { return d_out.format(); }
  int64_t tasks() const { return (d_out.rows + kRows - 1) / kRows * d_out.width; }
  template <typename Pack, typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& /*group*/) const {
    const auto [block, column] = divide(task, d_out.width);
    const auto is_last = [&](int row) { return (row + 1) % kRows == 0 || row + 1 == d_out.rows; };
    float sum = 0;
    for (int row = block * kRows;; ++row) {
      sum += Pack::Single::load(d_out, row, column)[0];
      if (!is_last(row) && gradient.ids[row + 1] == gradient.ids[row]) continue;
      add_atomically(*gradient.at(row, column, d_out.width), gradient.scale * sum);
      if (is_last(row)) return;
      sum = 0;
    }
  }
};

}  // namespace tarjuma::gpu
