#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tarjuma {

// A state is a tag, and whether its word starts with a capital. State 0 stands before and after a
// sentence.
using TagState = int32_t;
constexpr TagState kBoundary = 0;
TagState state_of(int32_t tag, std::string_view word);
constexpr int32_t tag_of(TagState state) { return (state - 1) / 2; }

// All that a tagger learns from a treebank, and all that its file holds.
struct TagCounts {
  static constexpr size_t kMostTags = 250;

  std::vector<std::string> tags;
  std::map<std::string, std::map<int32_t, int64_t>> words;  // By word and tag.
  std::map<std::array<TagState, 3>, int64_t> trigrams;

  static TagCounts of_treebank(const std::filesystem::path& path);
  static TagCounts read(const std::filesystem::path& path);
  void write(const std::filesystem::path& path) const;
};

}  // namespace tarjuma
