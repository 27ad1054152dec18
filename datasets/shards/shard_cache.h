#pragma once

#include <cstdint>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "datasets/shards/lru_cache.h"
#include "datasets/shards/prepared_data.h"
#include "datasets/shards/shard_file.h"

namespace tarjuma {

// Random access to all shards, with a fixed number of open files and of chunks in memory.
class ShardCache {
 public:
  static constexpr size_t kChunks = 1024;
  static constexpr size_t kOpenFiles = 32;

  explicit ShardCache(const PreparedData& data) : data_(&data) {}

  // Appends the array's values [begin, end) to `values`.
  void append(const Shard& shard, size_t side, Array array, int64_t begin, int64_t end,
              std::vector<int32_t>& values);
  // The tokens [begin, end), with their factors if the language has true ones.
  Pieces read(const Shard& shard, size_t side, const std::string& language, int64_t begin,
              int64_t end);
  // Where a sentence's tokens begin and end, with its </s>.
  std::pair<int64_t, int64_t> sentence_range(const Shard& shard, size_t side, int64_t sentence);
  int64_t chunks_read() const { return chunks_read_; }

 private:
  const ShardReader& open(const Shard& shard);

  const PreparedData* data_;
  LruCache<const Shard*, std::unique_ptr<ShardReader>> files_{kOpenFiles};
  LruCache<std::tuple<const Shard*, size_t, Array, int64_t>, std::vector<int32_t>> chunks_{kChunks};
  int64_t chunks_read_ = 0;
};

}  // namespace tarjuma
