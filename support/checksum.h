#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace tarjuma {

// XXH3, 64 bits.
uint64_t hash_bytes(std::string_view bytes, uint64_t seed = 0);

// The same hash as 16 hexadecimal digits, the form that stored files hold.
std::string checksum(std::string_view bytes);
std::string file_checksum(const std::filesystem::path& path);
// Throws InputError if the file's checksum is not the one that was recorded.
void check_file(const std::filesystem::path& path, const std::string& expected);

template <typename T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace tarjuma
