#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "datasets/prepare/options.h"

namespace tarjuma {

constexpr std::string_view kInputChecksumsFile = ".input-checksums.json";

// A hash of everything that decides the shards: the content of the inputs, and the settings.
class Fingerprint {
 public:
  // Files are read only if they were touched since `remember` was called for this folder.
  Fingerprint(const PrepareOptions& options, const std::filesystem::path& folder);

  const std::string& value() const { return value_; }
  void remember(const std::filesystem::path& folder) const;

 private:
  using Checksums = std::map<std::string, std::string>;  // By a file's inode, size and times.

  std::string checksum_of(const std::filesystem::path& path);

  Checksums remembered_;
  Checksums current_;
  std::string value_;
};

}  // namespace tarjuma
