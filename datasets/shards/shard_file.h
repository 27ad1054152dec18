#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "datasets/factors/factor_ids.h"
#include "datasets/vocabulary/vocabulary.h"

namespace tarjuma {

// A shard is an HDF5 file with one group for each language, which holds two arrays, or five.
enum class Array : uint8_t {
  tokens,   // All sentences end to end, each closed by </s>.
  offsets,  // Where each sentence starts, and then the number of tokens.
  stems,    // With true factors, these have an id for each token.
  tags,
  parts,
};

constexpr Array array_of(Factor factor) {
  return static_cast<Array>(static_cast<int>(Array::stems) + static_cast<int>(factor));
}

constexpr int64_t kChunkLength = 8192;

// Sentences of one language, laid out as in a shard.
struct Sentences : Pieces {
  std::vector<int32_t> offsets{0};

  size_t size() const { return offsets.size() - 1; }
  std::span<const Token> at(size_t sentence) const {
    return {tokens.data() + offsets[sentence], tokens.data() + offsets[sentence + 1]};
  }
  Sentences select(size_t begin, size_t end) const;
};

class ShardReader {
 public:
  // Throws InputError unless the file has the layout of a shard and suits the vocabulary.
  ShardReader(const std::filesystem::path& path, const std::string& vocabulary_hash);
  ~ShardReader();
  ShardReader(const ShardReader&) = delete;
  ShardReader& operator=(const ShardReader&) = delete;

  // In alphabetical order. A language's place in this list is its side.
  const std::vector<std::string>& languages() const;
  bool has_factors(size_t side) const;
  int64_t length(size_t side, Array array) const;
  // The kChunkLength values from chunk * kChunkLength on, or fewer at the end.
  std::vector<int32_t> read_chunk(size_t side, Array array, int64_t chunk) const;

 private:
  struct File;
  std::unique_ptr<File> file_;
};

class ShardWriter {
 public:
  ShardWriter(const std::filesystem::path& path, std::span<const std::string> languages,
              const Vocabulary& vocabulary);
  ~ShardWriter();
  ShardWriter(const ShardWriter&) = delete;
  ShardWriter& operator=(const ShardWriter&) = delete;

  // One entry for each language.
  void append(std::span<const Sentences> sides);
  int64_t tokens() const { return tokens_; }
  // Reports the errors that the destructor could not.
  void flush();

 private:
  struct File;
  std::unique_ptr<File> file_;
  int64_t tokens_ = 0;
};

}  // namespace tarjuma
