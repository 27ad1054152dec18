#pragma once

#include <cstdint>

// The definition of dropout masks, which every kernel follows.
namespace tarjuma::dropout_hash {

// The multipliers of Chris Wellons's lowbias32 integer hash.
constexpr uint32_t kFirstMultiplier = 0x7feb352d;
constexpr uint32_t kSecondMultiplier = 0x846ca68b;
constexpr uint32_t kColumnStep = 0x9e3779b9;

constexpr uint32_t scramble(uint32_t x) {
  x = (x ^ (x >> 16)) * kFirstMultiplier;
  return (x ^ (x >> 15)) * kSecondMultiplier;
}

// In attention, a row is one head of one query, and the columns are the sequence's keys.
constexpr uint32_t row_seed(int32_t key, uint32_t site, uint32_t head = 0) {
  return scramble(static_cast<uint32_t>(key) ^ scramble(scramble(site + 1) + head));
}

constexpr uint32_t threshold(float rate) {
  return static_cast<uint32_t>(static_cast<double>(rate) * 0x1p32);
}

constexpr bool keeps(uint32_t seed, uint32_t column, uint32_t limit) {
  return scramble(seed + column * kColumnStep) >= limit;
}

}  // namespace tarjuma::dropout_hash
