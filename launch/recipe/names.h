#pragma once

#include <algorithm>
#include <cctype>
#include <string_view>

namespace tarjuma {

// Of a language, corpus or stage: it must be fit to name a folder.
inline bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= 64 && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  });
}

}  // namespace tarjuma
