#pragma once

#include <array>
#include <type_traits>

#include "trainer/kernels/cuda/portable.h"

// Memory sets the pace of most kernels, and a GPU moves it fastest 16 bytes to a thread. A kernel
// with a `format()` has `run<Pack>`, and gets packs of eight values if its rows divide into them.
namespace tarjuma::gpu {

constexpr int kWholePack = 8;
constexpr bool has_whole_packs(int width) { return width % kWholePack == 0; }
constexpr int packs_in(int width) { return has_whole_packs(width) ? width / kWholePack : width; }

enum class Bfloat16 : uint16_t {};

struct Format {
  int width;
  bool is_bfloat16;
};

// Activations, in float32 or bfloat16.
struct Matrix {
  void* data = nullptr;
  int64_t rows = 0;
  int width = 0;
  bool is_bfloat16 = false;

  Format format() const { return {width, is_bfloat16}; }
  TARJUMA_KERNEL bool exists() const { return data != nullptr; }
  template <typename Element = float>
  TARJUMA_KERNEL Element& at(int64_t row, int column) const {
    return static_cast<Element*>(data)[row * width + column];
  }
};

template <typename Value, int Count>
struct alignas(Count * sizeof(Value) < 16 ? Count * sizeof(Value) : 16) Aligned
    : std::array<Value, Count> {};

// Neighbouring values of a row, as float32. In a Matrix they are of type `Element`.
template <typename Element, int Size>
class Pack {
 public:
  static constexpr int kSize = Size;
  using Single = Pack<Element, 1>;

  TARJUMA_KERNEL Pack(float value = 0) {
    repeat<Size>([&](int i) { values_[i] = value; });
  }

  template <typename ValueAt>
  static TARJUMA_KERNEL Pack of(const ValueAt& value_at) {
    Pack pack;
    repeat<Size>([&](int i) { pack.values_[i] = value_at(i); });
    return pack;
  }

  static TARJUMA_KERNEL Pack load(const float* from) {
    const auto floats = *reinterpret_cast<const Aligned<float, Size>*>(from);
    return of([&](int i) { return floats[i]; });
  }
  static TARJUMA_KERNEL Pack load(const Bfloat16* from) {
    if constexpr (Size == 1) {
      return from_pair(static_cast<uint32_t>(*from), 0);
    } else {
      const auto pairs = *reinterpret_cast<const Aligned<uint32_t, Size / 2>*>(from);
      return of([&](int i) { return from_pair(pairs[i / 2], i % 2); });
    }
  }
  static TARJUMA_KERNEL Pack load(const Matrix& from, int64_t row, int column) {
    return load(&from.at<Element>(row, column));
  }

  TARJUMA_KERNEL void store(float* to) const {
    *reinterpret_cast<Aligned<float, Size>*>(to) = values_;
  }
  TARJUMA_KERNEL void store(Bfloat16* to) const {
    if constexpr (Size == 1) {
      *to = static_cast<Bfloat16>(to_pair(values_[0], 0));
    } else {
      Aligned<uint32_t, Size / 2> pairs{};
      repeat<Size / 2>([&](int i) { pairs[i] = to_pair(values_[2 * i], values_[2 * i + 1]); });
      *reinterpret_cast<Aligned<uint32_t, Size / 2>*>(to) = pairs;
    }
  }
  TARJUMA_KERNEL void store(const Matrix& to, int64_t row, int column) const {
    store(&to.at<Element>(row, column));
  }

  TARJUMA_KERNEL float operator[](int i) const { return values_[i]; }
  // For an index that the compiler does not know, which would move the values out of registers.
  TARJUMA_KERNEL float pick(int index) const {
    float picked = 0;
    repeat<Size>([&](int i) { picked = i == index ? values_[i] : picked; });
    return picked;
  }
  TARJUMA_KERNEL float sum() const {
    float total = 0;
    repeat<Size>([&](int i) { total += values_[i]; });
    return total;
  }
  TARJUMA_KERNEL float max() const {
    float top = values_[0];
    repeat<Size>([&](int i) { top = std::fmax(top, values_[i]); });
    return top;
  }

  friend TARJUMA_KERNEL Pack operator+(const Pack& a, const Pack& b) {
    return of([&](int i) { return a[i] + b[i]; });
  }
  friend TARJUMA_KERNEL Pack operator-(const Pack& a, const Pack& b) {
    return of([&](int i) { return a[i] - b[i]; });
  }
  friend TARJUMA_KERNEL Pack operator*(const Pack& a, const Pack& b) {
    return of([&](int i) { return a[i] * b[i]; });
  }
  TARJUMA_KERNEL void operator+=(const Pack& other) { *this = *this + other; }

 private:
  Aligned<float, Size> values_{};
};

// Calls `body` with the first column of each pack that is this lane's.
template <typename Pack, typename Group, typename Body>
TARJUMA_KERNEL void along(int width, const Group& group, const Body& body) {
  for (int c = group.lane * Pack::kSize; c < width; c += group.lanes * Pack::kSize) body(c);
}

}  // namespace tarjuma::gpu
