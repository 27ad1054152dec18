#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "datasets/prepare/drift.h"
#include "datasets/prepare/survey.h"
#include "datasets/shards/shard_file.h"

namespace tarjuma {

// What encoding needs to know of the survey.
struct Groundwork {
  std::string fingerprint;
  std::set<std::string> uncleaned_languages;
  std::vector<Stretch> stretches;
};

struct Row {
  int64_t line;  // In the file.
  PairLengths bytes;
  Verdict verdict;
};

struct EncodedStretch {
  std::vector<Sentences> sides;
  std::map<Verdict, int64_t> verdicts;
  std::vector<Row> rows;  // Every pair, but only those single lines that were dropped.
  std::vector<std::string> dropped_text;  // For each dropped row, the start of each side.
};

// A hidden folder beside a data folder that is being prepared. It passes work between ranks, and
// keeps it over a stop. What is missing or damaged there is simply done again.
class Workbench {
 public:
  explicit Workbench(const std::filesystem::path& data_folder);

  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path vocabulary_file() const { return folder_ / kVocabularyFile; }

  // Discards whatever was there.
  void start(const Groundwork& groundwork, const std::string& vocabulary,
             const Factoring& factoring) const;
  std::optional<Groundwork> groundwork() const;

  void put(size_t number, const EncodedStretch& stretch) const;
  std::optional<EncodedStretch> get(size_t number) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace tarjuma
