#pragma once

#include <cstdint>
#include <cstdlib>

namespace tarjuma {

inline bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

// Zero if it is not set.
inline int64_t number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::strtoll(text, nullptr, 10) : 0;
}

}  // namespace tarjuma
