#pragma once

#include <bit>
#include <cstdint>
#include <string>

#include "support/checksum.h"

// Fields of protocol buffers, for the few messages whose libraries install no header.
namespace tarjuma::wire {

inline std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

inline std::string integer(uint64_t field, uint64_t value) {
  return varint(field << 3) + varint(value);
}

inline std::string message(uint64_t field, const std::string& bytes) {
  return varint(field << 3 | 2) + varint(bytes.size()) + bytes;
}

template <typename Number>
std::string little_endian(Number value) {
  static_assert(std::endian::native == std::endian::little);
  return std::string(bytes_of<Number>({&value, 1}));
}

inline std::string real(uint64_t field, float value) {
  return varint(field << 3 | 5) + little_endian(value);
}
inline std::string real(uint64_t field, double value) {
  return varint(field << 3 | 1) + little_endian(value);
}

}  // namespace tarjuma::wire
