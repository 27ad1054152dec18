// Products of matrices that fit in the first-level cache, where a library call would cost more than
// the work. Highway includes this file once for each instruction set, hence the odd guard.
#if defined(TARJUMA_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TARJUMA_TILES_INL_H
#undef TARJUMA_TILES_INL_H
#else
#define TARJUMA_TILES_INL_H
#endif

#include "trainer/kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tarjuma::cpu::HWY_NAMESPACE {

constexpr int64_t whole_vectors(int64_t count) { return (count + kLanes - 1) / kLanes * kLanes; }

// A matrix whose rows are padded to whole vectors.
struct Tile {
  float* data;
  int64_t stride;

  float* operator[](int64_t row) const { return data + row * stride; }
};

// The left factor of a product. It is read a value at a time, so transposing it is free.
struct Factor {
  const float* data;
  int64_t row_stride;
  int64_t depth_stride;
};
inline Factor plain(Tile tile) { return {tile.data, tile.stride, 1}; }
inline Factor transposed(Tile tile) { return {tile.data, 1, tile.stride}; }

struct Extent {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

// A block of sums stays in registers through the whole depth. Rows that are left over go to blocks
// of half the height.
template <int Height, int Vectors>
HWY_NOINLINE void multiply_strip(Factor a, Tile b, Tile out, int64_t rows, int64_t depth,
                                 bool accumulate) {
  for (; rows >= Height; rows -= Height) {
    Floats sums[Height][Vectors];  // NOLINT(modernize-avoid-c-arrays): keeps vector attributes.
    for (int r = 0; r < Height; ++r) {
      for (int v = 0; v < Vectors; ++v) sums[r][v] = accumulate ? load(out[r] + v * kLanes) : all(0);
    }
    for (int64_t k = 0; k < depth; ++k) {
      const float* column = a.data + k * a.depth_stride;
      HWY_UNROLL(8)
      for (int r = 0; r < Height; ++r) {
        const Floats left = all(column[r * a.row_stride]);
        for (int v = 0; v < Vectors; ++v) {
          sums[r][v] = hn::MulAdd(left, load(b[k] + v * kLanes), sums[r][v]);
        }
      }
    }
    for (int r = 0; r < Height; ++r) {
      for (int v = 0; v < Vectors; ++v) store(sums[r][v], out[r] + v * kLanes);
    }
    a.data += Height * a.row_stride;
    out.data = out[Height];
  }
  if constexpr (Height > 1) {
    if (rows > 0) multiply_strip<Height / 2, Vectors>(a, b, out, rows, depth, accumulate);
  }
}

// out = a b, or out += a b.
inline void multiply(Factor a, Tile b, Tile out, Extent extent, bool accumulate = false) {
  constexpr int kHeight = HWY_ARCH_X86 && kLanes < 16 ? 6 : 8;  // 16 registers, or 32.
  for (int64_t column = 0; column < extent.columns; column += 2 * kLanes) {
    const auto strip =
        extent.columns - column > kLanes ? multiply_strip<kHeight, 2> : multiply_strip<8, 1>;
    strip(a, {b.data + column, b.stride}, {out.data + column, out.stride}, extent.rows, extent.depth,
          accumulate);
  }
}

}  // namespace tarjuma::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
