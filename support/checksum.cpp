#include "support/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <fstream>
#include <vector>

#include "support/activity.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma {

uint64_t hash_bytes(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::string checksum(std::string_view bytes) { return fmt::format("{:016x}", hash_bytes(bytes)); }

std::string file_checksum(const std::filesystem::path& path) {
  std::ifstream file = open_file(path);
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  std::vector<char> block(size_t{1} << 20);
  while (file.read(block.data(), std::ssize(block)) || file.gcount() > 0) {
    XXH3_64bits_update(&state, block.data(), static_cast<size_t>(file.gcount()));
    beat();
  }
  if (file.bad()) throw Error("{}: cannot read: {}", path.string(), last_system_error());
  return fmt::format("{:016x}", XXH3_64bits_digest(&state));
}

void check_file(const fs::path& path, const std::string& expected) {
  if (file_checksum(path) != expected) {
    throw InputError("{}: is damaged: its checksum is not the one recorded", path.string());
  }
}

}  // namespace tarjuma
