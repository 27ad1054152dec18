#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "datasets/shards/manifest.h"
#include "datasets/vocabulary/vocabulary.h"

namespace tarjuma {

struct ShardContent {
  Shard shard;
  std::vector<std::string> languages;
};

// Reads and checks a whole shard, in bounded memory. Adds its pieces to `counts`, if given.
ShardContent scan_shard(const std::filesystem::path& folder, const std::string& file,
                        const Vocabulary& vocabulary, PieceCounts* counts = nullptr);

// Scans the shards in ROLE/NAME/ for each of the manifest's corpora, and writes the piece counts
// and the completed manifest into `folder`.
void write_index(const std::filesystem::path& folder, Manifest& manifest);

// The same for shards that users made: each folder ROLE/NAME/ is a corpus.
Manifest index_own_shards(const std::filesystem::path& folder);

}  // namespace tarjuma
