// Work on matrices that fit in the caches: the inner loops of products and of attention.
// Highway includes this file once for each instruction set, hence the odd guard.
#if defined(TARJUMA_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TARJUMA_TILES_INL_H
#undef TARJUMA_TILES_INL_H
#else
#define TARJUMA_TILES_INL_H
#endif

#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>

#include <array>

#include "trainer/kernels/cpu/cpu_backend.h"
#include "trainer/kernels/cpu/threads.h"
#include "trainer/kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tarjuma::cpu::HWY_NAMESPACE {

constexpr int64_t whole_vectors(int64_t count) { return divide_up(count, kLanes) * kLanes; }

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

constexpr bool kHas32Registers = kLanes == 16 || HWY_ARCH_ARM_A64;
// The columns that one pass over the left factor serves.
constexpr int64_t kPanel = (kHas32Registers ? 4 : 2) * kLanes;

// A block of sums stays in registers through the whole depth. Rows that are left over make one
// lower block.
template <int Height, int Vectors>
HWY_NOINLINE void multiply_panel(Factor a, Tile b, Tile base, Tile out, Extent extent) {
  const Place<false> last{(Vectors - 1) * kLanes,
                          static_cast<size_t>(extent.columns - (Vectors - 1) * kLanes)};
  const auto is_whole = [&](int v) { return v + 1 < Vectors || last.count == kLanes; };
  const bool has_base = base.data != nullptr;
  for (; extent.rows >= Height; extent.rows -= Height) {
    Floats sums[Height][Vectors];  // NOLINT(modernize-avoid-c-arrays): keeps vector attributes.
    HWY_UNROLL(8)
    for (int r = 0; r < Height; ++r) {
      HWY_UNROLL(4)
      for (int v = 0; v < Vectors; ++v) {
        sums[r][v] = all(0);
        hwy::Prefetch(out[r] + v * kLanes);
      }
    }
    for (int64_t k = 0; k < extent.depth; ++k) {
      const float* column = a.data + k * a.depth_stride;
      HWY_UNROLL(8)
      for (int r = 0; r < Height; ++r) {
        const Floats left = all(column[r * a.row_stride]);
        HWY_UNROLL(4)
        for (int v = 0; v < Vectors; ++v) {
          sums[r][v] = hn::MulAdd(left, load(b[k] + v * kLanes), sums[r][v]);
        }
      }
    }
    HWY_UNROLL(8)
    for (int r = 0; r < Height; ++r) {
      HWY_UNROLL(4)
      for (int v = 0; v < Vectors; ++v) {
        float* to = out[r] + v * kLanes;
        if (is_whole(v)) {
          store(has_base ? sums[r][v] + load(base[r] + v * kLanes) : sums[r][v], to);
        } else {
          last.set(out[r], has_base ? sums[r][v] + last.get(base[r]) : sums[r][v]);
        }
      }
    }
    a.data += Height * a.row_stride;
    base = base.from(Height, 0);
    out = out.from(Height, 0);
  }
  if constexpr (Height > 1) {
    if (extent.rows > 0) multiply_panel<Height - 1, Vectors>(a, b, base, out, extent);
  }
}

// out = a b + base. The base may be nothing, `out` itself, or one row with a stride of zero.
// The rows of `b` must be readable up to a whole vector.
inline void multiply_onto(Factor a, Tile b, Tile base, Tile out, Extent extent) {
  constexpr std::array kByVectors{
      multiply_panel<8, 1>,      multiply_panel < kHas32Registers ? 8 : 6, 2 >, multiply_panel < 6,
      kHas32Registers ? 3 : 2 >, multiply_panel<6, kPanel / kLanes>};
  for (int64_t column = 0; column < extent.columns; column += kPanel) {
    const int64_t columns = HWY_MIN(kPanel, extent.columns - column);
    kByVectors[(columns - 1) / kLanes](a, b.from(0, column), base.from(0, column),
                                       out.from(0, column), {extent.rows, extent.depth, columns});
  }
}

inline void multiply(Factor a, Tile b, Tile out, Extent extent, bool accumulate = false) {
  multiply_onto(a, b, accumulate ? out : Tile(), out, extent);
}

// Shares out a product whose right factor is in panels. `work` gets the row and column at which a
// block starts, and then how many it has of each.
void for_each_panel(const Rows& out, const auto& work) {
  constexpr int64_t kColumnsPerTask = 64;
  constexpr int64_t kRowsPerTask = 144;
  const int64_t across = divide_up(out.width, kColumnsPerTask);
  for_each_task(across * divide_up(out.count, kRowsPerTask), [&](int64_t task) HWY_ATTR {
    const int64_t row = task / across * kRowsPerTask;
    const int64_t first = task % across * kColumnsPerTask;
    const int64_t end = HWY_MIN(first + kColumnsPerTask, out.width);
    for (int64_t column = first; column < end; column += kPanel)
      work(row, column, HWY_MIN(kRowsPerTask, out.count - row), HWY_MIN(kPanel, end - column));
  });
}

// to[column][row] = from[row][column]
inline void transpose(Tile from, Tile to, int64_t rows, int64_t columns) {
  constexpr hn::FixedTag<float, 4> kFour;
  const int64_t whole_rows = rows / 4 * 4;
  const int64_t whole_columns = columns / 4 * 4;
  for (int64_t r = 0; r < whole_rows; r += 4) {
    for (int64_t c = 0; c < whole_columns; c += 4) {
      const auto row = [&](int i) HWY_ATTR { return hn::LoadU(kFour, from[r + i] + c); };
      const auto low_even = hn::InterleaveLower(kFour, row(0), row(2));
      const auto low_odd = hn::InterleaveLower(kFour, row(1), row(3));
      const auto high_even = hn::InterleaveUpper(kFour, row(0), row(2));
      const auto high_odd = hn::InterleaveUpper(kFour, row(1), row(3));
      hn::StoreU(hn::InterleaveLower(kFour, low_even, low_odd), kFour, to[c] + r);
      hn::StoreU(hn::InterleaveUpper(kFour, low_even, low_odd), kFour, to[c + 1] + r);
      hn::StoreU(hn::InterleaveLower(kFour, high_even, high_odd), kFour, to[c + 2] + r);
      hn::StoreU(hn::InterleaveUpper(kFour, high_even, high_odd), kFour, to[c + 3] + r);
    }
  }
  for (int64_t r = whole_columns < columns ? 0 : whole_rows; r < rows; ++r) {
    for (int64_t c = r < whole_rows ? whole_columns : 0; c < columns; ++c) to[c][r] = from[r][c];
  }
}

inline void copy(Tile from, Tile to, int64_t rows, int64_t columns) {
  for (int64_t r = 0; r < rows; ++r) {
    along(columns, [=](auto at) HWY_ATTR { at.set(to[r], at.get(from[r])); });
  }
}

// This thread's work space, which lasts until the next call.
inline float* scratch(int64_t floats) {
  thread_local hwy::AlignedVector<float> space;
  if (std::ssize(space) < floats) space.resize(floats);
  return space.data();
}

}  // namespace tarjuma::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
