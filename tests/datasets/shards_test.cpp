// GCC 16 warns wrongly where one of HighFive's base classes reads an earlier one.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <highfive/highfive.hpp>
#pragma GCC diagnostic pop

#include "datasets/shards/indexing.h"
#include "datasets/shards/shard_cache.h"
#include "tests/helpers/fixtures.h"

namespace tarjuma::tests {
namespace {

using Values = std::vector<int64_t>;

class Shards : public FolderTest {
 protected:
  void SetUp() override {
    options_.shard_tokens = 2000;
    add_corpus("a", {{"hi", made_up_lines(8000, 1)}});
    prepare();
    fs::create_directories(path("own/train/mine"));
    fs::copy(path("data/vocabulary.model"), path("own"));
  }

  // As a user would: other integer types and chunks than ours, and no attributes.
  void write_own(const std::map<std::string, Values>& arrays, bool checksums = true) const {
    HighFive::File file(path("own/train/mine/part.h5"), HighFive::File::Truncate);
    for (const auto& [name, values] : arrays) {
      HighFive::RawPropertyList<HighFive::PropertyType::DATASET_CREATE> creation;
      const hsize_t chunk = 2;
      creation.add(H5Pset_chunk, 1, &chunk);
      if (checksums) creation.add(H5Pset_fletcher32);
      file.createDataSet(name, values, creation);
    }
  }
  std::string refusal_of_own(const std::map<std::string, Values>& arrays,
                             bool checksums = true) const {
    write_own(arrays, checksums);
    return refusal_of([&] { index_own_shards(path("own")); });
  }
};

TEST_F(Shards, MoreShardsThanOpenFilesAreReadBack) {
  const PreparedData data(path("data"));
  ASSERT_GT(data.manifest.corpora[0].shards.size(), ShardCache::kOpenFiles);
  EXPECT_TRUE(decode_corpus(data, 0) == made_up_lines(8000, 1));
}

TEST_F(Shards, OwnShardsAreIndexed) {
  write_own({{"hi/tokens", {300, 301, 1, 300, 1}},
             {"hi/offsets", {0, 3, 5}},
             {"mr/tokens", {1, 499, 1}},
             {"mr/offsets", {0, 1, 3}}});
  index_own_shards(path("own"));
  const PreparedData data(path("own"));
  const Corpus& corpus = data.manifest.corpora.at(0);
  EXPECT_EQ(corpus.summary(), "mine (train): 2 pairs, 5 hi tokens, 3 mr tokens");
  EXPECT_EQ(data.piece_counts.at("hi")[300], 2);
  EXPECT_EQ(decode_corpus(data, 0, 1).at(1), data.vocabulary.decode(std::array{499}));
}

TEST_F(Shards, MistakesInOwnShardsAreNamed) {
  EXPECT_THAT(refusal_of_own({{"hi/tokens", {300, 500, 1}}, {"hi/offsets", {0, 3}}}),
              HasSubstr("part.h5: hi/tokens[1] is 500, and the vocabulary has ids 0 to 499"));
  EXPECT_THAT(refusal_of_own({{"hi/tokens", {300, 1, 300}}, {"hi/offsets", {0, 2, 3}}}),
              HasSubstr("sentence 1 does not end with </s>"));
  EXPECT_THAT(refusal_of_own({{"hi/tokens", {300, 1}}, {"hi/offsets", {0, 9}}}),
              HasSubstr("offsets[1] is 9"));
  EXPECT_THAT(refusal_of_own({{"hi/tokens", {1, 1}}, {"hi/offsets", {0, 1}}}),
              HasSubstr("ends at 1"));
  EXPECT_THAT(refusal_of_own({{"hi/tokens", {300, 1}}}), HasSubstr("hi/offsets is missing"));
  EXPECT_THAT(refusal_of_own({{"tokens", {300, 1}}}), HasSubstr("must be a group"));
  EXPECT_THAT(refusal_of_own({{"hi/tokens", {300, 1}}, {"hi/offsets", {0, 2}}}, false),
              HasSubstr("fletcher32=True"));
  EXPECT_THAT(refusal_of_own({{"hi/tokens", {1, 1}},
                              {"hi/offsets", {0, 1, 2}},
                              {"mr/tokens", {300, 1}},
                              {"mr/offsets", {0, 2}}}),
              HasSubstr("2 sentences in hi and 1 in mr"));
  EXPECT_FALSE(fs::exists(path("own") / kManifestFile));
}

TEST_F(Shards, DamageIsNoticedOnReading) {
  const PreparedData data(path("data"));
  const Shard& shard = data.manifest.corpora[0].shards[0];
  std::vector<int32_t> tokens;
  ShardCache(data).append(shard, 0, Array::tokens, 0, 20, tokens);
  const std::u16string stored(tokens.begin(), tokens.end());
  const std::string_view pattern(reinterpret_cast<const char*>(stored.data()), 2 * stored.size());
  flip_byte(data.folder / shard.file, read_file(data.folder / shard.file).find(pattern));
  EXPECT_THAT(refusal_of([&] { decode_corpus(data, 0); }), HasSubstr("000000.h5: is damaged"));
}

TEST_F(Shards, ASwappedShardOrVocabularyIsNoticed) {
  fs::rename(path("data/train/a/000002.h5"), path("data/train/a/000001.h5"));
  EXPECT_THAT(refusal_of([&] { prepare(); }),
              HasSubstr("000001.h5: is not the shard that the manifest lists"));

  options_.vocabulary.size = 400;
  prepare("other");
  fs::copy(path("other/train/a/000000.h5"), path("own/train/mine"));
  EXPECT_THAT(refusal_of([&] { index_own_shards(path("own")); }), HasSubstr("another vocabulary"));
  fs::rename(path("other/vocabulary.model"), path("data/vocabulary.model"));
  EXPECT_THAT(refusal_of([&] { const PreparedData data(path("data")); }),
              HasSubstr("is not the vocabulary"));
}

}  // namespace
}  // namespace tarjuma::tests
