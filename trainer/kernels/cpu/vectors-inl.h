// Vector helpers. Highway includes this file once for each instruction set, hence the odd guard.
#if defined(TARJUMA_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TARJUMA_VECTORS_INL_H
#undef TARJUMA_VECTORS_INL_H
#else
#define TARJUMA_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <numbers>

#include "support/arithmetic.h"
#include "trainer/kernels/dropout_hash.h"
#include "trainer/kernels/types.h"

HWY_BEFORE_NAMESPACE();
namespace tarjuma::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<uint32_t> kWords;
constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(kFloats));
using Floats = hn::Vec<decltype(kFloats)>;
using Words = hn::Vec<decltype(kWords)>;

constexpr float kLog2E = std::numbers::log2e_v<float>;
// Stands in for minus infinity, which would make NaN when subtracted from itself.
constexpr float kNever = -1e30F;

HWY_INLINE Floats all(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Floats load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Floats values, float* to) { hn::StoreU(values, kFloats, to); }
HWY_INLINE float sum_of(Floats values) { return hn::ReduceSum(kFloats, values); }

// One vector's place in a row. The last may reach past the row's end: it reads zeros there.
template <bool IsWhole>
struct Place {
  int64_t column;
  size_t count;

  HWY_INLINE Floats get(const float* row) const {
    return IsWhole ? load(row + column) : hn::LoadN(kFloats, row + column, count);
  }
  HWY_INLINE void set(float* row, Floats values) const {
    if constexpr (IsWhole) {
      store(values, row + column);
    } else {
      hn::StoreN(values, kFloats, row + column, count);
    }
  }
  HWY_INLINE void add(float* row, Floats values) const { set(row, get(row) + values); }
  // `values` inside the row, and `filler` beyond it.
  HWY_INLINE Floats inside(Floats values, float filler = 0) const {
    return IsWhole ? values : hn::IfThenElse(hn::FirstN(kFloats, count), values, all(filler));
  }
};

template <typename Visit>
HWY_INLINE void along(int64_t width, const Visit& visit) {
  int64_t column = 0;
  for (; column + kLanes <= width; column += kLanes) visit(Place<true>{column, kLanes});
  if (column < width) visit(Place<false>{column, static_cast<size_t>(width - column)});
}

// 2^x for x up to 127, within 2e-7 of its size. Anything below 2^-120 comes out as 2^-120.
HWY_INLINE Floats exp2(Floats x) {
  // Adding this rounds to a whole number, which is left in the lowest bits.
  const Floats rounder = all(0x1.8p23F);
  x = hn::Max(all(-120), x);
  const Floats shifted = x + rounder;
  const Floats fraction = x - (shifted - rounder);
  Floats power = all(1.5403530e-4F);  // The Taylor series: (ln 2)^k / k!
  for (const float term :
       {1.3333558e-3F, 9.6181291e-3F, 5.5504109e-2F, 0.24022651F, std::numbers::ln2_v<float>}) {
    power = hn::MulAdd(power, fraction, all(term));
  }
  power = hn::MulAdd(power, fraction, all(1));
  const Words exponent = hn::ShiftLeft<23>(hn::BitCast(kWords, shifted));
  return hn::BitCast(kFloats, hn::BitCast(kWords, power) + exponent);
}

// The masks of dropout_hash.h, a vector at a time.
class Masks {
 public:
  explicit Masks(const Dropout& dropout)
      : keys_(dropout.rate > 0 ? dropout.keys.data_ptr<int32_t>() : nullptr),
        site_(dropout.site),
        threshold_(dropout_hash::threshold(dropout.rate)),
        scale_(1 / (1 - dropout.rate)) {}

  uint32_t seed(int64_t row, int64_t head = 0) const {
    if (keys_ == nullptr) return 0;
    return dropout_hash::row_seed(keys_[row], site_, static_cast<uint32_t>(head));
  }

  // What to multiply by: for consecutive columns of one row, or for one column of several rows.
  HWY_INLINE Floats along_row(uint32_t seed, int64_t column) const {
    const Words steps = hn::Iota(kWords, 0) * hn::Set(kWords, dropout_hash::kColumnStep);
    return down_column(hn::Set(kWords, seed) + steps, column);
  }
  HWY_INLINE Floats down_column(Words seeds, int64_t column) const {
    if (keys_ == nullptr) return all(1);
    Words x = seeds + hn::Set(kWords, static_cast<uint32_t>(column) * dropout_hash::kColumnStep);
    x = (x ^ hn::ShiftRight<16>(x)) * hn::Set(kWords, dropout_hash::kFirstMultiplier);
    x = (x ^ hn::ShiftRight<15>(x)) * hn::Set(kWords, dropout_hash::kSecondMultiplier);
    const auto dropped = hn::RebindMask(kFloats, x < hn::Set(kWords, threshold_));
    return hn::IfThenZeroElse(dropped, all(scale_));
  }

 private:
  const int32_t* keys_;
  uint32_t site_;
  uint32_t threshold_;
  float scale_;
};

}  // namespace tarjuma::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
