#pragma once

#include "trainer/kernels/cuda/packs.h"

// Attention is written over tiles: `kSide` queries by as many keys, which `kLanes` lanes hold
// together. A lane owns some of the tile's scores, and part of the sums of the same rows.
namespace tarjuma::gpu {

// One head's columns of some rows.
template <typename Element>
struct HeadRows {
  Element* data;
  int stride;
  int count;

  // Past the end, the last row stands in.
  TARJUMA_KERNEL Element* operator[](int row) const {
    return data + int64_t{row < count ? row : count - 1} * stride;
  }
};

// A tile of one query and one key, whose columns are shared out in a group. Neighbouring groups
// hold neighbouring rows, so a warp reads each row of the other side once, for all of them.
template <typename Stored, int Size, typename Group>
struct RowTile {
  using Element = Stored;
  static constexpr int kSize = Size, kLanes = Group::lanes, kSide = 1;
  static constexpr int kOwnRows = 1, kOwnColumns = 1, kOwnSums = Size / kLanes;
  using Rows = Pack<Element, kOwnSums>;
  using Scores = std::array<std::array<float, kOwnColumns>, kOwnRows>;
  using Sums = std::array<std::array<float, kOwnSums>, kOwnRows>;

  Group group;

  // Where in the tile a lane's own rows and columns are.
  static TARJUMA_KERNEL int row(int /*own*/) { return 0; }
  static TARJUMA_KERNEL int column(int /*own*/) { return 0; }

  TARJUMA_KERNEL Rows load(HeadRows<Element> from, int first) const {
    return Rows::load(from[first] + group.lane * kOwnSums);
  }
  TARJUMA_KERNEL void store(const Sums& sums, HeadRows<Element> to, int first) const {
    Rows::of([&](int i) { return sums[0][i]; }).store(to[first] + group.lane * kOwnSums);
  }

  // Of each row of a with each row of b, and with the same row of b.
  TARJUMA_KERNEL Scores dots(const Rows& a, const Rows& b) const { return {{{dot(a, b, 0)}}}; }
  TARJUMA_KERNEL float dot(const Rows& a, const Rows& b, int /*own*/) const {
    std::array<float, 2> halves{};
    repeat<kOwnSums>([&](int i) { halves[i % 2] += a[i] * b[i]; });
    return group.sum(halves[0] + halves[1]);
  }
  static TARJUMA_KERNEL void add_product(Sums& sums, const Scores& weights, const Rows& b) {
    repeat<kOwnSums>([&](int i) { sums[0][i] += weights[0][0] * b[i]; });
  }

  // Over a row's scores, and over the whole tile's.
  static TARJUMA_KERNEL float row_sum(float value) { return value; }
  static TARJUMA_KERNEL float row_max(float value) { return value; }
  static TARJUMA_KERNEL bool any(bool holds) { return holds; }
};

}  // namespace tarjuma::gpu
