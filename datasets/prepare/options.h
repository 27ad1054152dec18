#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "datasets/factors/options.h"
#include "datasets/shards/manifest.h"

namespace tarjuma {

class HoldOut;

// A file for each language. A table stands there for all of them.
using AlignedFiles = std::vector<std::filesystem::path>;

struct CorpusOptions {
  std::string name;
  Role role = Role::train;
  std::vector<std::string> languages;  // In alphabetical order, and so are each part's files.
  std::vector<AlignedFiles> parts;
  std::vector<std::string> columns;  // For each language, if the files are tables.
  // If present, the corpus is only these pairs of another.
  std::shared_ptr<const HoldOut> hold_out;
  double weight = 1;
  std::string synthetic;  // The language whose side a machine wrote, if any.
  bool clean = true;      // Applies to monolingual training text that is not in Latin script.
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
  double max_ratio = 3;      // Between the two sides' lengths. Zero for any.
  bool keeps_duplicates = false;
  int64_t shard_tokens = 32'000'000;
};

}  // namespace tarjuma
