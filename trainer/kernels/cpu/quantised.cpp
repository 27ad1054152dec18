// Products in 8-bit integers, for translating. Each row of the left factor is rounded to 0..255
// between its own extremes, and each column of the right to -64..64. Two products then fit in the
// 16 bits that AVX2 adds them in, so every processor gets the same exact sums.

// Unlike the other kernels, these gain from AVX-512's dot products of bytes.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (~(TARJUMA_TARGETS | HWY_AVX3_DL))

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "trainer/kernels/cpu/cpu_backend.h"
#include "trainer/kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "trainer/kernels/cpu/quantised.cpp"
#include <hwy/foreach_target.h>

#include "trainer/kernels/cpu/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tarjuma::cpu::HWY_NAMESPACE {

constexpr hn::ScalableTag<int32_t> kIntegers;
constexpr hn::ScalableTag<int16_t> kShorts;
using Integers = hn::Vec<decltype(kIntegers)>;

constexpr int64_t kQuad = 4;  // The bytes of depth in a lane.
constexpr int kPanelVectors = kPanel / kLanes;

// Rows of kPanel lanes: each column's scale, then its sum, and then its quads.
struct Panel {
  static constexpr int64_t kRowBytes = kQuad * kPanel;
  static constexpr int64_t kHeadRows = 2;

  Panel(const Tensor& panels, int64_t column)
      : bytes(panels.data_ptr<int8_t>() + column / kPanel * panels.stride(0)) {}

  float* scales() const { return reinterpret_cast<float*>(bytes); }
  float* sums() const { return scales() + kPanel; }
  int8_t* quad(int64_t number) const { return bytes + (kHeadRows + number) * kRowBytes; }

  int8_t* bytes;
};

// A value is `lowest` plus its byte times `step`.
struct Range {
  float lowest;
  float step;
};

struct RoundedRows {
  const uint8_t* bytes;
  int64_t stride;
  const Range* ranges;

  RoundedRows from(int64_t row) const { return {bytes + row * stride, stride, ranges + row}; }
};

HWY_INLINE std::pair<float, float> extremes_of(const float* values, int64_t count) {
  Floats lowest = all(values[0]);
  Floats highest = lowest;
  along(count, [&](auto at) HWY_ATTR {
    const Floats some = at.inside(at.get(values), values[0]);
    lowest = hn::Min(lowest, some);
    highest = hn::Max(highest, some);
  });
  return {hn::ReduceMin(kFloats, lowest), hn::ReduceMax(kFloats, highest)};
}

// Writes whole vectors.
template <typename Byte>
HWY_INLINE void round_to(const float* values, int64_t count, Range range, Byte* bytes) {
  constexpr hn::Rebind<Byte, decltype(kFloats)> kBytes;
  const Floats per_step = all(range.step > 0 ? 1 / range.step : 0);
  along(count, [&](auto at) HWY_ATTR {
    const Integers steps = hn::NearestInt((at.get(values) - all(range.lowest)) * per_step);
    hn::StoreU(hn::DemoteTo(kBytes, steps), kBytes, bytes + at.column);
  });
}

Tensor pack_bytes(const Tensor& b) {
  const Tensor by_column = b.t().contiguous();
  const Rows columns(by_column);
  const int64_t quads = divide_up(columns.width, kQuad);
  Tensor panels = b.new_zeros(
      {divide_up(columns.count, kPanel), Panel::kHeadRows + quads, Panel::kRowBytes}, at::kChar);
  for_each_task(panels.size(0), [&](int64_t number) HWY_ATTR {
    const Panel panel(panels, number * kPanel);
    std::vector<int8_t> bytes(whole_vectors(columns.width));
    for (int64_t lane = 0; lane < std::min(kPanel, columns.count - number * kPanel); ++lane) {
      const float* column = columns[number * kPanel + lane];
      const auto [lowest, highest] = extremes_of(column, columns.width);
      const float step = std::max(-lowest, highest) / 64;
      round_to(column, columns.width, {0, step}, bytes.data());
      panel.scales()[lane] = step;
      panel.sums()[lane] =
          step * static_cast<float>(std::accumulate(bytes.begin(), bytes.end(), 0));
      for (int64_t quad = 0; quad < quads; ++quad)
        std::memcpy(panel.quad(quad) + lane * kQuad, &bytes[quad * kQuad], kQuad);
    }
  });
  return panels;
}

HWY_INLINE Integers add_quads(const uint8_t* left_quad, const int8_t* right_quads, Integers sums) {
  int32_t quad = 0;
  std::memcpy(&quad, left_quad, kQuad);
  const auto left = hn::BitCast(hn::ScalableTag<uint8_t>(), hn::Set(kIntegers, quad));
  const auto right = hn::LoadU(hn::ScalableTag<int8_t>(), right_quads);
#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL
  const auto pairs = hn::SatWidenMulPairwiseAdd(kShorts, left, right);
  return sums + hn::WidenMulPairwiseAdd(kIntegers, pairs, hn::Set(kShorts, 1));
#else
  return hn::SumOfMulQuadAccumulate(kIntegers, left, right, sums);
#endif
}

// As multiply_panel, with the depth in quads.
template <int Height>
HWY_NOINLINE void multiply_bytes(RoundedRows a, Panel b, Tile base, Tile out, Extent extent) {
  for (; extent.rows >= Height; extent.rows -= Height) {
    Integers sums[Height][kPanelVectors];  // NOLINT(modernize-avoid-c-arrays)
    HWY_UNROLL(32)
    for (int i = 0; i < Height * kPanelVectors; ++i)
      sums[i / kPanelVectors][i % kPanelVectors] = hn::Zero(kIntegers);
    for (int64_t quad = 0; quad < extent.depth; ++quad) {
      HWY_UNROLL(32)
      for (int i = 0; i < Height * kPanelVectors; ++i) {
        const int r = i / kPanelVectors;
        const int v = i % kPanelVectors;
        sums[r][v] = add_quads(a.from(r).bytes + quad * kQuad, b.quad(quad) + v * kLanes * kQuad,
                               sums[r][v]);
      }
    }
    HWY_UNROLL(32)
    for (int i = 0; i < Height * kPanelVectors; ++i) {
      const int r = i / kPanelVectors;
      const int v = i % kPanelVectors;
      const auto finish = [&](auto at) HWY_ATTR {
        const Floats start = hn::MulAdd(all(a.ranges[r].lowest), at.get(b.sums()),
                                        base.data != nullptr ? at.get(base[r]) : all(0));
        const Floats scale = all(a.ranges[r].step) * at.get(b.scales());
        at.set(out[r], hn::MulAdd(hn::ConvertTo(kFloats, sums[r][v]), scale, start));
      };
      if (const int64_t left = extent.columns - v * kLanes; left >= kLanes) {
        finish(Place<true>{v * kLanes, kLanes});
      } else if (left > 0) {
        finish(Place<false>{v * kLanes, static_cast<size_t>(left)});
      }
    }
    a = a.from(Height);
    base = base.from(Height, 0);
    out = out.from(Height, 0);
  }
  if constexpr (Height > 1) {
    if (extent.rows > 0) multiply_bytes<Height - 1>(a, b, base, out, extent);
  }
}

void multiply_rounded(const Rows& a, const Tensor& panels, Tile base, const Rows& out) {
  const int64_t stride = whole_vectors(a.width);
  std::vector<uint8_t> bytes(a.count * stride);
  std::vector<Range> ranges(a.count);
  for_each_row(a.count, a.width, [&](int64_t row) HWY_ATTR {
    const auto [lowest, highest] = extremes_of(a[row], a.width);
    ranges[row] = {lowest, (highest - lowest) / 255};
    round_to(a[row], a.width, ranges[row], &bytes[row * stride]);
  });
  const RoundedRows rounded{bytes.data(), stride, ranges.data()};
  for_each_panel(out, [&](int64_t row, int64_t column, int64_t rows, int64_t columns) HWY_ATTR {
    multiply_bytes<kHas32Registers ? 6 : 4>(rounded.from(row), {panels, column},
                                            base.from(row, column), {out[row] + column, out.width},
                                            {rows, divide_up(a.width, kQuad), columns});
  });
}

}  // namespace tarjuma::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarjuma::cpu {

HWY_EXPORT(pack_bytes);
HWY_EXPORT(multiply_rounded);

Tensor quantise_factor(const Tensor& b) { return HWY_DYNAMIC_DISPATCH(pack_bytes)(b); }

void multiply_quantised(const Rows& a, const Tensor& b, Tile base, const Rows& out) {
  HWY_DYNAMIC_DISPATCH(multiply_rounded)(a, b, base, out);
}

}  // namespace tarjuma::cpu
#endif
