#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "datasets/factors/options.h"
#include "datasets/shards/manifest.h"

namespace tarjuma {

// One file of monolingual text, or the two of parallel text.
using AlignedFiles = std::vector<std::filesystem::path>;

struct CorpusOptions {
  std::string name;
  Role role = Role::train;
  std::vector<std::string> languages;  // In alphabetical order, and so are each part's files.
  std::vector<AlignedFiles> parts;
  double weight = 1;
  bool clean = true;  // Applies to monolingual training text that is not in Latin script.
};

struct VocabularyOptions {
  int64_t size = 32000;
  double alpha = 0.5;
  int64_t sample_bytes = 64'000'000;  // Shared equally by the languages.
  std::filesystem::path file;         // An existing vocabulary, in place of the rest.
};

struct PrepareOptions {
  std::vector<CorpusOptions> corpora;
  VocabularyOptions vocabulary;
  FactorOptions factors;
  int64_t max_length = 250;  // Pieces on either side of a training pair. Factored strings get more.
  int64_t shard_tokens = 32'000'000;
};

}  // namespace tarjuma
