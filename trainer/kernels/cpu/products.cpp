// Large products, on the tiles that attention needs anyway. LibTorch's are MKL's, which reach half
// the rate on AMD processors with AVX-512; a second copy of oneDNN beside LibTorch's own falls back
// to unvectorised code. Each sum runs through the depth in order, whatever the number of threads.

#include <ATen/Parallel.h>

#include <algorithm>

#include "trainer/kernels/cpu/cpu_backend.h"
#include "trainer/kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "trainer/kernels/cpu/products.cpp"
#include <hwy/foreach_target.h>

#include "trainer/kernels/cpu/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tarjuma::cpu::HWY_NAMESPACE {

// A block of the right factor, kDepth by kColumns, stays in the second-level cache.
constexpr int64_t kDepth = 256;
constexpr int64_t kColumns = 256;
constexpr int64_t kStrip = 48;  // Rows of the left factor that meet the whole block at a time.

// A contiguous matrix, or the transposed view of one.
struct Operand {
  explicit Operand(const Tensor& tensor)
      : is_transposed(!tensor.is_contiguous()),
        stored{tensor.data_ptr<float>(), tensor.size(is_transposed ? 0 : 1)} {
    TORCH_CHECK(!is_transposed || tensor.stride(0) == 1, "products need contiguous tensors");
  }

  Tile from(int64_t row, int64_t column) const {
    if (is_transposed) std::swap(row, column);
    return stored.from(row, column);
  }

  // Writes some of its columns as a panel.
  void pack(int64_t row, int64_t column, int64_t depth, int64_t width, Tile panel) const {
    if (is_transposed) {
      transpose(from(row, column), panel, width, depth);
    } else {
      copy(from(row, column), panel, depth, width);
    }
  }

  bool is_transposed;
  Tile stored;
};

// The size, a multiple of `unit`, of the fewest equal parts of `total` that are at most `most`
// each.
int64_t even_part(int64_t total, int64_t most, int64_t unit) {
  return divide_up(divide_up(total, divide_up(total, most)), unit) * unit;
}

struct Span {
  int64_t first;
  int64_t count;
};

void multiply_block(const Operand& a, const Operand& b, Tile base, Tile out, Span rows,
                    Span columns, int64_t whole_depth) {
  float* panels = scratch(kDepth * (kColumns + kStrip));
  const Tile strip{panels + kDepth * kColumns, kStrip};
  const int64_t depth_step = even_part(whole_depth, kDepth, 4);
  for (int64_t k = 0; k < whole_depth; k += depth_step) {
    const int64_t depth = std::min(depth_step, whole_depth - k);
    const auto panel_at = [&](int64_t column) { return Tile{panels + column * kDepth, kPanel}; };
    for (int64_t column = 0; column < columns.count; column += kPanel) {
      b.pack(k, columns.first + column, depth, std::min(kPanel, columns.count - column),
             panel_at(column));
    }
    for (int64_t row = rows.first; row < rows.first + rows.count; row += kStrip) {
      const int64_t height = std::min(kStrip, rows.first + rows.count - row);
      if (a.is_transposed) copy(a.from(row, k), strip, depth, height);
      const Factor left = a.is_transposed ? transposed(strip) : plain(a.from(row, k));
      for (int64_t column = 0; column < columns.count; column += kPanel) {
        const int64_t place = columns.first + column;
        multiply_onto(left, panel_at(column), (k > 0 ? out : base).from(row, place),
                      out.from(row, place),
                      {height, depth, std::min(kPanel, columns.count - column)});
      }
    }
  }
}

void multiply_large(const Tensor& a, const Tensor& b, Tile base, const Rows& out) {
  constexpr int64_t kMostRows = 1056;
  const int64_t threads = at::in_parallel_region() ? 1 : at::get_num_threads();
  int64_t height = even_part(out.count, kMostRows, 6);
  int64_t width = even_part(out.width, kColumns, kPanel);
  const auto tasks = [&] { return divide_up(out.count, height) * divide_up(out.width, width); };
  // Blocks shrink until the threads get equal shares, or so many that it hardly matters.
  while (tasks() % threads != 0 && tasks() < 8 * threads && (height > kStrip || width > kPanel)) {
    if (width > kPanel && (width > height || height <= kStrip)) {
      width = even_part(out.width, width - kPanel, kPanel);
    } else {
      height = even_part(out.count, height - 6, 6);
    }
  }
  const Operand left(a);
  const Operand right(b);
  const int64_t across = divide_up(out.width, width);
  for_each_task(tasks(), [&](int64_t task) HWY_ATTR {
    const int64_t row = task / across * height;
    const int64_t column = task % across * width;
    multiply_block(left, right, base, {out.data, out.width},
                   {row, std::min(height, out.count - row)},
                   {column, std::min(width, out.width - column)}, a.size(1));
  });
}

// Computes the lower half, and mirrors it.
void multiply_symmetric(const Tensor& a, const Tensor& b, const Rows& out) {
  const Operand left(a);
  const Operand right(b);
  const Tile all_out{out.data, out.width};
  const int64_t depth_step = even_part(a.size(1), kDepth, 4);
  const Tile panel{scratch(kDepth * kPanel), kPanel};
  for (int64_t column = 0; column < out.width; column += kPanel) {
    const int64_t width = std::min(kPanel, out.width - column);
    for (int64_t k = 0; k < a.size(1); k += depth_step) {
      const int64_t depth = std::min(depth_step, a.size(1) - k);
      right.pack(k, column, depth, width, panel);
      const Tile rows = left.from(column, k);
      multiply(left.is_transposed ? transposed(rows) : plain(rows), panel,
               {all_out[column] + column, out.width}, {out.count - column, depth, width}, k > 0);
    }
    const int64_t below = column + width;
    if (below == out.count) continue;
    transpose({all_out[below] + column, out.width}, {all_out[column] + below, out.width},
              out.count - below, width);
  }
}

// [panels, depth, kPanel]. With few rows on the left, packing would cost as much as the product.
Tensor pack_panels(const Tensor& b) {
  const int64_t depth = b.size(0);
  Tensor panels = b.new_empty({divide_up(b.size(1), kPanel), depth, kPanel});
  panels[-1].zero_();
  const Operand right(b);
  for_each_task(panels.size(0), [&](int64_t panel) HWY_ATTR {
    right.pack(0, panel * kPanel, depth, std::min(kPanel, b.size(1) - panel * kPanel),
               {panels.data_ptr<float>() + panel * depth * kPanel, kPanel});
  });
  return panels;
}

void multiply_packed(const Rows& a, const Tensor& panels, Tile base, const Rows& out) {
  auto* packed = panels.data_ptr<float>();
  const int64_t depth_step = even_part(a.width, kDepth, 4);
  for_each_panel(out, [&](int64_t row, int64_t column, int64_t rows, int64_t columns) HWY_ATTR {
    const Tile to{out[row] + column, out.width};
    for (int64_t k = 0; k < a.width; k += depth_step) {
      multiply_onto(plain({a[row] + k, a.width}), {packed + column * a.width + k * kPanel, kPanel},
                    k > 0 ? to : base.from(row, column), to,
                    {rows, std::min(depth_step, a.width - k), columns});
    }
  });
}

}  // namespace tarjuma::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarjuma::cpu {

HWY_EXPORT(multiply_large);
HWY_EXPORT(multiply_symmetric);
HWY_EXPORT(pack_panels);
HWY_EXPORT(multiply_packed);

namespace {

// out = a b + base, however `b` is laid out.
void multiply_any(const Tensor& a, const Tensor& b, Tile base, const Rows& out) {
  if (b.scalar_type() == at::kChar) {
    multiply_quantised(Rows(a), b, base, out);
  } else if (b.dim() == 3) {
    HWY_DYNAMIC_DISPATCH(multiply_packed)(Rows(a), b, base, out);
  } else {
    HWY_DYNAMIC_DISPATCH(multiply_large)(a, b, base, out);
  }
}

}  // namespace

Tensor CpuBackend::prepare_factor(const Tensor& b, Packing packing) const {
  return packing == Packing::int8 ? quantise_factor(b) : HWY_DYNAMIC_DISPATCH(pack_panels)(b);
}

void CpuBackend::multiply(const Tensor& a, const Tensor& b, const Tensor& out,
                          bool accumulate) const {
  const Rows rows(out);
  if (a.numel() > 0 && b.numel() > 0) {
    multiply_any(a, b, accumulate ? Tile{rows.data, rows.width} : Tile(), rows);
  } else if (!accumulate) {
    out.zero_();
  }
}

Tensor CpuBackend::multiply_each(const Tensor& a, const Tensor& b, Product product) const {
  Tensor out = a.new_empty({a.size(0), a.size(1), b.size(2)});
  for_each_task(a.size(0), [&](int64_t i) {
    if (product == Product::symmetric) {
      HWY_DYNAMIC_DISPATCH(multiply_symmetric)(a[i], b[i], Rows(out[i]));
    } else {
      multiply(a[i], b[i], out[i], /*accumulate=*/false);
    }
  });
  return out;
}

void CpuBackend::multiply_add(const Tensor& a, const Tensor& b, const Tensor& bias,
                              Tensor& out) const {
  if (out.numel() > 0) multiply_any(a, b, {bias.data_ptr<float>(), 0}, Rows(out));
}

}  // namespace tarjuma::cpu
#endif
