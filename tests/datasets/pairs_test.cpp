

#include "datasets/prepare/corpus_reader.h"
#include "datasets/prepare/drift.h"
#include "datasets/text/text_lines.h"
#include "datasets/text/unicode.h"
#include "support/random.h"
#include "tests/helpers/fixtures.h"

namespace tarjuma::tests {
namespace {

using testing::ContainsRegex;
using testing::Pair;

// Two made-up languages in one script. The second has a suffix on every word.
class Pairs : public FolderTest {
 protected:
  void SetUp() override {
    for (const std::string& line : first_) {
      std::string& other = second_.emplace_back();
      for_each_word(line, [&](std::string_view word) {
        other.append(other.empty() ? "" : " ").append(word) += " ळी";
      });
    }
  }
  PreparedData prepare_pairs() {
    options_.corpora.clear();
    add_corpus("a", {{"hi", first_}, {"mr", second_}});
    return prepare();
  }
  std::string notices() const {
    return fs::exists(path("data/notices.txt")) ? read_file(path("data/notices.txt")) : "";
  }

  Lines first_ = made_up_lines(1500, 1, 25);
  Lines second_;
};

TEST_F(Pairs, DuplicatesAndUnequalPairsAreDroppedCountedAndListed) {
  first_[20] = first_[10] + " ";
  second_[20] = second_[10];
  first_[30] = first_[10];
  first_[40] = "हाँ";
  second_[40] = second_[0] + second_[1] + second_[2];
  second_[50] = "\t";
  const PreparedData data = prepare_pairs();
  EXPECT_THAT(data.manifest.corpora[0].dropped,
              ElementsAre(Pair("duplicate", 1), Pair("empty", 1), Pair("of unequal length", 1)));
  EXPECT_EQ(decode_corpus(data, 0, 1).at(20), second_[21]);
  EXPECT_THAT(
      read_lines(path("data/dropped.tsv")),
      ElementsAre("file\tline\treason\ttext\tother side",
                  HasSubstr("a.hi\t21\tduplicate\t" + first_[10]),
                  HasSubstr("a.hi\t41\tof unequal length\tहाँ\t"), HasSubstr("a.hi\t51\tempty")));
  EXPECT_EQ(notices(), "");
  options_.keeps_duplicates = true;
  options_.max_ratio = 0;
  EXPECT_EQ(prepare().manifest.corpora[0].sentences(), 1499);
}

TEST_F(Pairs, SwappedLinesAreReportedAndASwappedFileIsRefused) {
  std::swap_ranges(&first_[300], &first_[340], &second_[300]);
  prepare_pairs();
  EXPECT_THAT(notices(), HasSubstr("lines 301 to 340 seem to have hi and mr swapped"));
  add_corpus("v", {{"hi", {&second_[900], &second_[930]}}, {"mr", {&first_[900], &first_[930]}}},
             Role::valid);
  EXPECT_THAT(refusal_of([&] { prepare(); }),
              HasSubstr("v.mr: lines 1 to 30 have hi and mr swapped"));
  options_.corpora.clear();
  add_corpus("b", {{"en", {"यह घर है"}}, {"hi", {"This is a house"}}});
  EXPECT_THAT(refusal_of([&] { prepare(); }), HasSubstr("to judge by their scripts"));
  write_lines("b.hi", {"?? ??? ??"});
  EXPECT_THAT(refusal_of([&] { prepare(); }),
              HasSubstr("b.hi: its hi text is mostly question marks"));
}

TEST_F(Pairs, DriftIsReportedWithItsLines) {
  second_.erase(second_.begin() + 425);
  EXPECT_THAT(refusal_of([&] { prepare_pairs(); }), ContainsRegex("part near line 42[3-9]"));
  first_.erase(first_.begin() + 1115);
  prepare_pairs();
  EXPECT_THAT(
      notices(),
      ContainsRegex("near line 42[3-9] to near line 111[2-8] .* mr starts 1 line before hi"));
}

TEST(Drift, IsNotSeenInLengthsThatAreUnrelated) {
  Random random(Key(1));
  std::vector<PairLengths> lengths(20'000);
  for (PairLengths& pair : lengths) {
    for (int32_t& length : pair) length = static_cast<int32_t>(random.below(200));
  }
  EXPECT_TRUE(find_drifts(lengths).empty());
}

TEST_F(Pairs, HeldOutPairsLeaveTrainingAndStayAligned) {
  const CorpusOptions from = add_corpus("a", {{"hi", first_}, {"mr", second_}});
  for (const auto& [role, first] : {std::pair{Role::valid, 0}, {Role::test, 100}}) {
    options_.corpora.push_back({.name = "a",
                                .role = role,
                                .languages = from.languages,
                                .parts = from.parts,
                                .hold_out = std::make_shared<HoldOut>(from, first, 100)});
  }
  const PreparedData data = prepare();
  std::map<std::string, std::string> all;
  for (size_t corpus = 0; corpus < 3; ++corpus) {
    const Lines sources = decode_corpus(data, corpus, 0);
    const Lines targets = decode_corpus(data, corpus, 1);
    ASSERT_EQ(sources.size(), corpus == 0 ? 1300 : 100);
    for (size_t i = 0; i < sources.size(); ++i) all[sources[i]] = targets[i];
  }
  for (size_t i = 0; i < first_.size(); ++i) ASSERT_EQ(all[first_[i]], second_[i]);
  EXPECT_THAT(refusal_of([&] { HoldOut(from, 0, 751).pairs(); }), HasSubstr("only half"));
}

}  // namespace
}  // namespace tarjuma::tests
