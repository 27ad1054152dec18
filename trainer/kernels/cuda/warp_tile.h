#pragma once

#include "trainer/kernels/cuda/row_tile.h"

namespace tarjuma::gpu {

// RowTile's counterpart on the tensor cores of Ampere and later, in bfloat16.
//
// Four lanes share rows r and r + 8, and each loads eight neighbouring values of every 32. That is
// not the order that `mma` expects, but a dot product does not mind if both sides agree, and sums
// come out in the order in which they are stored. So nothing passes through shared memory.
template <int Size, typename Warp>
struct WarpTile {
  using Element = Bfloat16;
  static constexpr int kSize = Size, kLanes = kWarp, kSide = 16;
  static constexpr int kOwnRows = 2, kOwnColumns = 4, kOwnSums = Size / 4;
  static constexpr int kParts = Size / 32;
  using Pairs = Aligned<uint32_t, 4>;
  using Rows = std::array<std::array<Pairs, kParts>, kOwnRows>;
  using Scores = std::array<std::array<float, kOwnColumns>, kOwnRows>;
  using Sums = std::array<std::array<float, kOwnSums>, kOwnRows>;

  Warp warp;

  TARJUMA_KERNEL int row(int own) const { return warp.lane / 4 + 8 * own; }
  TARJUMA_KERNEL int column(int own) const { return warp.lane % 4 * 2 + own % 2 + own / 2 * 8; }

  TARJUMA_KERNEL Rows load(HeadRows<Element> from, int first) const {
    Rows rows;
    repeat<kOwnRows>([&](int r) {
      const Element* start = from[first + row(r)] + warp.lane % 4 * 8;
      repeat<kParts>(
          [&](int part) { rows[r][part] = *reinterpret_cast<const Pairs*>(start + 32 * part); });
    });
    return rows;
  }
  TARJUMA_KERNEL void store(const Sums& sums, HeadRows<Element> to, int first) const {
    repeat<kOwnRows>([&](int r) {
      if (first + row(r) >= to.count) return;
      repeat<kParts>([&](int part) {
        Pack<Element, 8>::of([&](int i) {
          return sums[r][8 * part + i];
        }).store(to[first + row(r)] + 32 * part + warp.lane % 4 * 8);
      });
    });
  }

  TARJUMA_KERNEL Scores dots(const Rows& a, const Rows& b) const {
    Scores scores{};
    repeat<2 * kParts>([&](int step) {
      const int part = step / 2;
      const int i = step % 2 * 2;
      repeat<2>([&](int half) {
        multiply_add({a[0][part][i], a[1][part][i], a[0][part][i + 1], a[1][part][i + 1]},
                     {b[half][part][i], b[half][part][i + 1]}, scores, 2 * half);
      });
    });
    return scores;
  }
  TARJUMA_KERNEL float dot(const Rows& a, const Rows& b, int own) const {
    float total = 0;
    repeat<kOwnSums>([&](int i) {
      total +=
          from_pair(a[own][i / 8][i % 8 / 2], i % 2) * from_pair(b[own][i / 8][i % 8 / 2], i % 2);
    });
    return row_sum(total);
  }
  TARJUMA_KERNEL void add_product(Sums& sums, const Scores& weights, const Rows& b) const {
    const auto pair = [&](int r, int c) { return to_pair(weights[r][c], weights[r][c + 1]); };
    const std::array left{pair(0, 0), pair(1, 0), pair(0, 2), pair(1, 2)};
    repeat<4 * kParts>([&](int i) {
      multiply_add(left, {warp.transpose(b[0][i / 4][i % 4]), warp.transpose(b[1][i / 4][i % 4])},
                   sums, 2 * i);
    });
  }

  TARJUMA_KERNEL float row_sum(float value) const {
    value += warp.exchange(value, 1);
    return value + warp.exchange(value, 2);
  }
  TARJUMA_KERNEL float row_max(float value) const {
    value = std::fmax(value, warp.exchange(value, 1));
    return std::fmax(value, warp.exchange(value, 2));
  }
  TARJUMA_KERNEL bool any(bool holds) const { return warp.any(holds); }

 private:
  // Adds [16, 16] times [16, 8] to two of each lane's columns.
  template <typename Out>
  TARJUMA_KERNEL void multiply_add(std::array<uint32_t, 4> a, std::array<uint32_t, 2> b, Out& out,
                                   int c) const {
    const auto sums = warp.multiply_add(a, b, {out[0][c], out[0][c + 1], out[1][c], out[1][c + 1]});
    repeat<4>([&](int i) { out[i / 2][c + i % 2] = sums[i]; });
  }
};

}  // namespace tarjuma::gpu
