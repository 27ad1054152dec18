#include "trainer/kernels/cpu/cpu_backend.h"
#include "trainer/kernels/cpu/threads.h"
#include "trainer/kernels/gelu_terms.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "trainer/kernels/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "trainer/kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tarjuma::cpu::HWY_NAMESPACE {

void column_sums(const Rows& x, float* sums) {
  sum_over_rows(x.count, x.width, {sums}, [&](int64_t row, float* partial) HWY_ATTR {
    const float* values = x[row];
    along(x.width, [=](auto at) HWY_ATTR { at.add(partial, at.get(values)); });
  });
}

void gather_rows(std::span<const Lookup> lookups, const Rows& out) {
  for (const Lookup& lookup : lookups) {
    const Rows table(lookup.table.value);
    const int32_t* ids = lookup.ids.data_ptr<int32_t>();
    const float scale = lookup.scale;
    const bool is_first = &lookup == lookups.data();
    for_each_row(out.count, out.width, [&](int64_t row) HWY_ATTR {
      const float* from = table[ids[row]];
      float* to = out[row];
      along(out.width, [=](auto at) HWY_ATTR {
        at.set(to, hn::MulAdd(at.get(from), all(scale), is_first ? all(0) : at.get(to)));
      });
    });
  }
}

// A task has a strip of columns to itself, so that repeated ids are added in order.
void scatter_rows(std::span<const Lookup> lookups, const Rows& d_out) {
  constexpr int64_t kStrip = 128;
  for_each_task(divide_up(d_out.width, kStrip), [&](int64_t strip) HWY_ATTR {
    const int64_t first = strip * kStrip;
    for (const Lookup& lookup : lookups) {
      const Rows table(lookup.table.gradient);
      const int32_t* ids = lookup.ids.data_ptr<int32_t>();
      const float scale = lookup.scale;
      for (int64_t row = 0; row < d_out.count; ++row) {
        const float* from = d_out[row] + first;
        float* to = table[ids[row]] + first;
        along(HWY_MIN(kStrip, d_out.width - first),
              [=](auto at) HWY_ATTR { at.add(to, at.get(from) * all(scale)); });
      }
    }
  });
}

void drop(const Rows& x, const Dropout& dropout, const Rows& out) {
  const Masks masks(dropout);
  for_each_row(x.count, x.width, [&](int64_t row) HWY_ATTR {
    const uint32_t seed = masks.seed(row);
    const float* from = x[row];
    float* to = out[row];
    along(x.width,
          [=](auto at) HWY_ATTR { at.set(to, at.get(from) * masks.along_row(seed, at.column)); });
  });
}

// `bell` is exp(-x^2 / 2).
HWY_INLINE Floats normal_distribution(Floats x, Floats bell) {
  using namespace gelu_terms;
  const Floats t = all(1) / hn::MulAdd(hn::Abs(x), all(kScale), all(1));
  Floats series = all(kA0);
  for (const float term : {kA1, kA2, kA3, kA4}) series = hn::MulAdd(series, t, all(term));
  const Floats tail = series * t * bell;
  return hn::IfThenElse(x < all(0), tail, all(1) - tail);
}

void gelu(const Rows& x, const float* bias, const Rows& slope) {
  for_each_row(x.count, x.width, [&](int64_t row) HWY_ATTR {
    float* values = x[row];
    float* slopes = slope[row];
    along(x.width, [=](auto at) HWY_ATTR {
      const Floats in = at.get(values) + at.get(bias);
      const Floats bell = exp2(in * in * all(-kLog2E / 2));
      const Floats below = normal_distribution(in, bell);
      at.set(values, in * below);
      at.set(slopes, hn::MulAdd(in * all(gelu_terms::kPeakDensity), bell, below));
    });
  });
}

void gelu_backward(const Rows& d_out, const Rows& slope, float* d_bias) {
  sum_over_rows(slope.count, slope.width, {d_bias}, [&](int64_t row, float* partial) HWY_ATTR {
    const float* from = d_out[row];
    float* to = slope[row];
    along(slope.width, [=](auto at) HWY_ATTR {
      const Floats gradient = at.get(from) * at.get(to);
      at.set(to, gradient);
      at.add(partial, gradient);
    });
  });
}

}  // namespace tarjuma::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarjuma::cpu {

HWY_EXPORT(column_sums);
HWY_EXPORT(gather_rows);
HWY_EXPORT(scatter_rows);
HWY_EXPORT(drop);
HWY_EXPORT(gelu);
HWY_EXPORT(gelu_backward);

void CpuBackend::add_column_sums(const Tensor& x, const Tensor& sums) const {
  HWY_DYNAMIC_DISPATCH(column_sums)(Rows(x), sums.data_ptr<float>());
}

void CpuBackend::embed(std::span<const Lookup> lookups, const Tensor& out) const {
  HWY_DYNAMIC_DISPATCH(gather_rows)(lookups, Rows(out));
}

void CpuBackend::embed_backward(std::span<const Lookup> lookups, const Tensor& d_out) const {
  HWY_DYNAMIC_DISPATCH(scatter_rows)(lookups, Rows(d_out));
}

void CpuBackend::dropout(const Tensor& x, const Dropout& dropout, const Tensor& out) const {
  HWY_DYNAMIC_DISPATCH(drop)(Rows(x), dropout, Rows(out));
}

void CpuBackend::bias_gelu(const Tensor& x, const Tensor& bias, const Tensor& slope) const {
  HWY_DYNAMIC_DISPATCH(gelu)(Rows(x), bias.data_ptr<float>(), Rows(slope));
}

void CpuBackend::bias_gelu_backward(const Tensor& d_out, const Tensor& slope,
                                    const Tensor& d_bias) const {
  HWY_DYNAMIC_DISPATCH(gelu_backward)(Rows(d_out), Rows(slope), d_bias.data_ptr<float>());
}

}  // namespace tarjuma::cpu
#endif
