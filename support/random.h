#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace tarjuma {

// Names one random decision by its path from the seed, such as seed > stage > update > lane.
// No generator is shared, so a draw does not depend on who makes it, or on what was drawn before.
class Key {
 public:
  constexpr explicit Key(uint64_t seed) : bits_(scramble(seed)) {}

  constexpr Key with(uint64_t part) const { return Key(bits_ ^ (part * kGoldenRatio)); }
  Key with(std::string_view name) const;
  constexpr uint64_t bits() const { return bits_; }

 private:
  static constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

  // The output function of SplitMix64.
  static constexpr uint64_t scramble(uint64_t x) {
    x += kGoldenRatio;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  uint64_t bits_;
};

// The stream of numbers under one key. Unlike <random>, it is the same in every standard library.
class Random {
 public:
  explicit Random(Key key) : key_(key) {}

  uint64_t bits() { return key_.with(counter_++).bits(); }
  int64_t below(int64_t limit) {
    return static_cast<int64_t>(bits() % static_cast<uint64_t>(limit));
  }
  // In the open interval (0, 1).
  double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }
  double normal();
  // An index, drawn in proportion to its weight.
  size_t choose(std::span<const double> weights);

 private:
  Key key_;
  uint64_t counter_ = 0;
};

// Where `index` goes in the key's shuffle of 0..size-1, in constant time and memory.
int64_t permute(int64_t index, int64_t size, Key key);

}  // namespace tarjuma
