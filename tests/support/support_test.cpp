#include <set>

#include "support/checksum.h"
#include "support/progress.h"
#include "support/random.h"
#include "support/record.h"
#include "tests/helpers/fixtures.h"

namespace tarjuma::tests {
namespace {

TEST(Random, PermuteIsAPermutationAtEverySize) {
  for (const int64_t size : {1, 2, 3, 4, 5, 16, 17, 255, 1000, 4097}) {
    std::set<int64_t> seen;
    for (int64_t i = 0; i < size; ++i) seen.insert(permute(i, size, Key(size)));
    EXPECT_EQ(std::ssize(seen), size);
    EXPECT_EQ(*seen.rbegin(), size - 1);
  }
}

TEST(Random, PermuteSendsAnIndexAnywhereEvenly) {
  std::vector<double> seen(11);
  for (uint64_t seed = 0; seed < 20'000; ++seed) ++seen[permute(3, 11, Key(seed))];
  EXPECT_TRUE(follows(seen, std::vector<double>(11, 1)));
}

TEST(Random, ChooseFollowsWeights) {
  const std::vector<double> weights{0, 1, 5, 0.2, 0};
  Random random(Key(1));
  std::vector<double> seen(5);
  for (int i = 0; i < 20'000; ++i) ++seen[random.choose(weights)];
  EXPECT_EQ(seen[0] + seen[4], 0);
  EXPECT_TRUE(follows({seen[1], seen[2], seen[3]}, {1, 5, 0.2}));
  EXPECT_FALSE(follows({seen[1], seen[2], seen[3]}, {1, 4, 0.2}));
}

TEST(Random, KeysDependOnTheOrderOfTheirParts) {
  EXPECT_NE(Key(1).with(2).with(3).bits(), Key(1).with(3).with(2).bits());
}

TEST(Progress, Formats) {
  EXPECT_EQ(format_duration(59.9), "59s");
  EXPECT_EQ(format_duration(725), "12m05s");
  EXPECT_EQ(format_duration(100 * 3600 + 60), "100h01m");
  EXPECT_EQ(format_bytes(1.54e9), "1.5 GB");
}

using Files = FolderTest;

TEST_F(Files, AFailedFolderLeavesTheOldOneAndNoDraft) {
  write("out/folder/file", "old");
  const auto fail = [](const fs::path& draft) {
    write_file(draft / "file", "new");
    throw InputError("failed");
  };
  EXPECT_EQ(refusal_of([&] { write_folder(path("out/folder"), fail); }), "failed");
  EXPECT_EQ(read_file(path("out/folder/file")), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(path("out")), {}), 1);
}

TEST_F(Files, ChecksumsOfFilesAndBytesAgree) {
  const std::string bytes(3'000'001, 'x');
  EXPECT_EQ(file_checksum(write("file", bytes)), checksum(bytes));
}

TEST_F(Files, RecordsRefuseEditsOtherFormatsAndLaterVersions) {
  const fs::path file = path("record.json");
  write_record(file, {"thing", 2}, {{"value", 0.1234567}});
  EXPECT_EQ(read_record(file, {"thing", 3})["value"], 0.1234567);
  EXPECT_THAT(refusal_of([&] { read_record(file, {"thing", 1}); }), HasSubstr("Upgrade"));
  EXPECT_THAT(refusal_of([&] { read_record(file, {"other", 2}); }), HasSubstr("not a other file"));
  std::string text = read_file(file);
  write_file(file, text.replace(text.find("0.1234567"), 3, "0.9"));
  EXPECT_THAT(refusal_of([&] { read_record(file, {"thing", 2}); }), HasSubstr("checksum"));
}

}  // namespace
}  // namespace tarjuma::tests
