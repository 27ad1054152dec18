#include "datasets/shards/shard_cache.h"

#include <algorithm>

#include "support/error.h"

namespace tarjuma {

void ShardCache::append(const Shard& shard, size_t side, Array array, int64_t begin, int64_t end,
                        std::vector<int32_t>& values) {
  while (begin < end) {
    const int64_t number = begin / kChunkLength;
    const std::vector<int32_t>& chunk = chunks_.get({&shard, side, array, number}, [&] {
      ++chunks_read_;
      const ShardReader& reader = open(shard);
      if (array >= Array::stems && !reader.has_factors(side)) {
        throw InputError("{}: lacks the factors that {} names",
                         (data_->folder / shard.file).string(), kFactorsFile);
      }
      return reader.read_chunk(side, array, number);
    });
    const int64_t count = std::min(end, (number + 1) * kChunkLength) - begin;
    const auto first = chunk.begin() + begin % kChunkLength;
    values.insert(values.end(), first, first + count);
    begin += count;
  }
}

Pieces ShardCache::read(const Shard& shard, size_t side, const std::string& language, int64_t begin,
                        int64_t end) {
  Pieces pieces;
  append(shard, side, Array::tokens, begin, end, pieces.tokens);
  if (data_->factoring.method_for(language) != FactorMethod::embeddings) return pieces;
  pieces.factors.resize(pieces.tokens.size());
  for (const Factor factor : kFactors) {
    std::vector<int32_t> ids;
    append(shard, side, array_of(factor), begin, end, ids);
    for (size_t i = 0; i < ids.size(); ++i) {
      if (ids[i] < 0 || ids[i] >= data_->factoring.size_of(factor)) {
        throw InputError("{}: {} has the factor id {}, which {} does not list",
                         (data_->folder / shard.file).string(), language, ids[i], kFactorsFile);
      }
      pieces.factors[i] |= pack_factor(factor, ids[i]);
    }
  }
  return pieces;
}

std::pair<int64_t, int64_t> ShardCache::sentence_range(const Shard& shard, size_t side,
                                                       int64_t sentence) {
  std::vector<int32_t> offsets;
  append(shard, side, Array::offsets, sentence, sentence + 2, offsets);
  return {offsets[0], offsets[1]};
}

const ShardReader& ShardCache::open(const Shard& shard) {
  return *files_.get(&shard, [&] {
    const std::filesystem::path path = data_->folder / shard.file;
    auto reader = std::make_unique<ShardReader>(path, data_->vocabulary.hash());
    bool matches = reader->languages().size() == shard.tokens.size();
    for (size_t side = 0; matches && side < shard.tokens.size(); ++side) {
      matches = reader->length(side, Array::tokens) == shard.tokens[side] &&
                reader->length(side, Array::offsets) == shard.sentences + 1;
    }
    if (!matches) {
      throw InputError("{}: has changed since this run started. Restore it", path.string());
    }
    return reader;
  });
}

}  // namespace tarjuma
