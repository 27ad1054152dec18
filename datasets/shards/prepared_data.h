#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "datasets/factors/factoring.h"
#include "datasets/shards/manifest.h"
#include "datasets/vocabulary/vocabulary.h"

namespace tarjuma {

// A data folder, opened read-only: its manifest, vocabulary and piece counts, but no tokens.
struct PreparedData {
  explicit PreparedData(const std::filesystem::path& path);

  int32_t language_id(const std::string& language) const;

  // Read shards whole, and throw InputError if one differs from the manifest.
  void verify_all_shards() const;
  void verify_shards_newer_than_manifest() const;

  std::filesystem::path folder;
  Manifest manifest;
  Vocabulary vocabulary;
  Factoring factoring;
  PieceCounts piece_counts;
  std::vector<std::string> languages;
};

}  // namespace tarjuma
