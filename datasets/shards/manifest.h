#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tarjuma {

enum class Role : uint8_t { train, valid, test };
constexpr std::array<std::string_view, 3> kRoleNames{"train", "valid", "test"};
constexpr std::string_view name_of(Role role) { return kRoleNames[std::to_underlying(role)]; }

struct Shard {
  std::string file;      // Relative to the data folder.
  std::string checksum;  // Of the arrays' values, so that it does not depend on HDF5's version.
  int64_t sentences = 0;
  std::vector<int64_t> tokens;  // For each language, with </s>.
  int64_t longest = 0;          // The most tokens in a sentence, with </s>.

  bool operator==(const Shard&) const = default;
};

// Lines or pairs, by what happened to them.
using LineCounts = std::map<std::string, int64_t>;

struct Corpus {
  std::string name;
  Role role = Role::train;
  std::vector<std::string> languages;  // One, or the two of parallel text in alphabetical order.
  double weight = 1;
  std::string synthetic;  // The language whose side a machine wrote, if any.
  std::vector<Shard> shards;
  LineCounts dropped;
  int64_t cleaned = 0;                      // Lines that were kept, less a URL or some English.
  std::vector<std::string> text_checksums;  // For each language, if its text is kept too.

  bool is_parallel() const { return languages.size() == 2; }
  int64_t sentences() const;
  int64_t tokens(size_t side) const;
  std::string list_drops() const;
  // One line on what it holds and what was dropped.
  std::string summary() const;
};

// How often each piece occurs in each language's training text.
using PieceCounts = std::map<std::string, std::vector<int64_t>>;

constexpr std::string_view kManifestFile = "manifest.json";
// Warnings about the text, if there were any.
constexpr std::string_view kNoticesFile = "notices.txt";

struct Manifest {
  std::string vocabulary_hash;
  std::string factors_hash;
  std::string piece_counts_checksum;
  std::string fingerprint;  // Of the text and settings that were prepared. Empty for users' shards.
  std::vector<Corpus> corpora;

  // In alphabetical order. A language's place in this list is its id.
  std::vector<std::string> languages() const;
  // Equal for two folders exactly if training on them gives the same result.
  std::string identity() const;

  static Manifest read(const std::filesystem::path& folder);
  void write(const std::filesystem::path& folder) const;
};

// Returns the checksum for the manifest.
std::string write_piece_counts(const std::filesystem::path& folder, const PieceCounts& counts);
PieceCounts read_piece_counts(const std::filesystem::path& folder, const Manifest& manifest);

}  // namespace tarjuma
