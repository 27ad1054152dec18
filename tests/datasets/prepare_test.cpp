#include "datasets/prepare/prepare.h"

#include <sentencepiece_trainer.h>

#include <numeric>

#include "support/checksum.h"
#include "tests/helpers/fixtures.h"

namespace tarjuma::tests {
namespace {

using testing::Pair;
using testing::UnorderedElementsAre;

class Prepare : public FolderTest {
 protected:
  std::string refusal() const {
    return refusal_of([&] { prepare(); });
  }
};

TEST_F(Prepare, CleansOnlyMonolingualTextThatIsNotInLatinScript) {
  const Lines hindi{"यह घर www.example.org बहुत बड़ा है", "Only English, here.", "", "२०२० ।",
                    "वह रोज़ विद्यालय जाती है"};
  add_corpus("mono", {{"hi", hindi}});
  add_corpus("english", {{"en", {"see www.example.org now"}}});
  add_corpus("pairs", {{"hi", {"नया Phone है"}}, {"mr", {"नवा a@example.org आहे"}}});
  add_corpus("raw", {{"hi", {"नया Phone"}}}).clean = false;
  const PreparedData data = prepare();
  EXPECT_THAT(decode_corpus(data, 0), ElementsAre("यह घर बहुत बड़ा है", "२०२० ।", hindi[4]));
  EXPECT_THAT(data.manifest.corpora[0].dropped,
              ElementsAre(Pair("empty", 1), Pair("wholly foreign", 1)));
  EXPECT_EQ(data.manifest.corpora[0].cleaned, 1);
  EXPECT_THAT(decode_corpus(data, 1), ElementsAre("see www.example.org now"));
  EXPECT_THAT(decode_corpus(data, 2, 0), ElementsAre("नया Phone है"));
  EXPECT_THAT(decode_corpus(data, 2, 1), ElementsAre("नवा a@example.org आहे"));
  EXPECT_THAT(decode_corpus(data, 3), ElementsAre("नया Phone"));
}

TEST_F(Prepare, DropsAndCountsBadPairsAndKeepsTheRestAligned) {
  options_.max_length = 10;
  add_corpus("train",
             {{"hi", {"एक", "दो", " \r", "चार", "पाँच", "छह", "सात", "आठ"}},
              {"mr", {"एक", "", "तीन", "\xFF", "क ख ग घ च छ ज झ ट ठ ड", "सहा", "सात", "आठ"}}});
  add_corpus("test", {{"hi", {"और", ""}}, {"mr", {"सहा", "क ख ग घ च छ ज झ ट ठ ड ढ"}}}, Role::test);
  const PreparedData data = prepare();
  EXPECT_THAT(decode_corpus(data, 0, 0), ElementsAre("एक", "सात", "आठ"));
  EXPECT_THAT(decode_corpus(data, 0, 1), ElementsAre("एक", "सात", "आठ"));
  EXPECT_THAT(data.manifest.corpora[0].dropped,
              UnorderedElementsAre(Pair("empty", 2), Pair("with broken bytes", 1),
                                   Pair("too long", 1), Pair("in a valid or test set", 1)));
  EXPECT_THAT(decode_corpus(data, 1, 0), ElementsAre("और", ""));
}

TEST_F(Prepare, HeldOutLinesAreFoundUnderOtherSpellingsAndAfterCleaning) {
  add_corpus("mono", {{"hi", {"\u095Bरा  ठहरो ।", "नया Phone लिया", "नया लिया", "कुछ और"}}});
  add_corpus("other", {{"mr", {"नया लिया"}}});
  add_corpus("valid", {{"hi", {"ज\u093Cरा ठहरो।\r", "नया Phone लिया"}}}, Role::valid);
  const PreparedData data = prepare();
  EXPECT_THAT(decode_corpus(data, 0), ElementsAre("कुछ और"));
  EXPECT_THAT(decode_corpus(data, 1), ElementsAre("नया लिया"));
  EXPECT_GT(data.vocabulary.encode("ठहरो").size(), 4) << "the vocabulary has seen held-out text";
}

TEST_F(Prepare, KeepsALongLineWhole) {
  std::string line = "आरंभ";
  for (const std::string& part : made_up_lines(40'000, 1)) line += " " + part;
  std::string unspaced;
  for (int i = 0; i < 20'000; ++i) unspaced += "कखग";
  add_corpus("mono", {{"hi", {"छोटा", line, unspaced}}});
  EXPECT_TRUE((decode_corpus(prepare(), 0) == Lines{"छोटा", line, unspaced}));
}

TEST_F(Prepare, UnequalLineCountsAreAnErrorThatGivesBoth) {
  add_corpus("a", {{"hi", made_up_lines(7, 1)}, {"mr", made_up_lines(9, 2)}});
  EXPECT_THAT(refusal(), AllOf(HasSubstr("a.hi has 7 lines"), HasSubstr("a.mr has 9")));
  EXPECT_FALSE(fs::exists(path("data")));
}

TEST_F(Prepare, ManyBrokenLinesMeanAnotherEncoding) {
  Lines lines = made_up_lines(2000, 1);
  for (size_t i = 0; i < 20; ++i) lines[5 + 50 * i] += "\xE9";
  add_corpus("a", {{"hi", lines}});
  EXPECT_THAT(prepare().manifest.corpora[0].dropped, ElementsAre(Pair("with broken bytes", 20)));
  lines.back() += "\xE9";
  write_lines("a.hi", lines);
  EXPECT_THAT(refusal(), AllOf(HasSubstr("a.hi:6: is not UTF-8"), HasSubstr("21 of the 2000")));

  const std::u16string wide = u"घर\nपानी\nनदी\n";
  write("a.hi", bytes_of<char16_t>(wide));
  EXPECT_THAT(refusal(), HasSubstr("another encoding"));
}

TEST_F(Prepare, BrokenBytesInAValidSetAreAnError) {
  add_corpus("a", {{"hi", made_up_lines(9, 1)}});
  add_corpus("v", {{"hi", {"ठीक", "\xE0\xA4"}}}, Role::valid);
  EXPECT_THAT(refusal(), HasSubstr("v.hi:2: is not UTF-8"));
}

TEST_F(Prepare, ACorpusWithNothingLeftIsAnError) {
  add_corpus("a", {{"hi", {"", " "}}});
  EXPECT_THAT(refusal(), AllOf(HasSubstr("no text is left in corpus a"), HasSubstr("2 empty")));
}

TEST_F(Prepare, CountsThePiecesOfTrainingTextAndLowersTheSize) {
  options_.vocabulary.size = 32000;
  add_corpus("a", {{"hi", {"घर घर", "घर नदी"}}});
  add_corpus("v", {{"hi", {"घर"}}}, Role::valid);
  const PreparedData data = prepare();
  EXPECT_LT(data.vocabulary.size(), 300);
  const std::vector<int64_t>& counts = data.piece_counts.at("hi");
  EXPECT_EQ(counts[data.vocabulary.encode("घर").at(0)], 3);
  EXPECT_EQ(std::accumulate(counts.begin(), counts.end(), int64_t{0}), 6);
}

TEST_F(Prepare, ShardsDoNotDependOnThreadsOrOnHowTheFileWasSaved) {
  options_.shard_tokens = 100'000;
  options_.vocabulary.sample_bytes = 100'000;
  const Lines lines = made_up_lines(50'000, 1);
  add_corpus("a", {{"hi", lines}});
  const PreparedData clean = prepare("clean", 1);
  EXPECT_GT(clean.manifest.corpora[0].shards.size(), 3);
  EXPECT_TRUE(decode_corpus(clean, 0) == lines);
  EXPECT_EQ(prepare("threaded", 5).manifest.identity(), clean.manifest.identity());
  EXPECT_EQ(file_checksum(path("threaded/train/a/000001.h5")),
            file_checksum(path("clean/train/a/000001.h5")));

  std::string text = "\uFEFF";
  for (const std::string& line : lines) text += line + "\r\n";
  write("a.hi", text.substr(0, text.size() - 2));
  EXPECT_EQ(prepare("windows").manifest.identity(), clean.manifest.identity());
}

TEST_F(Prepare, UnchangedInputsAreNotPreparedTwiceAndChangedOnesAlwaysAre) {
  add_corpus("a", {{"hi", {"एक दो", "तीन"}}});
  const auto is_prepared_again = [&] {
    write("data/marker", "");
    prepare();
    return !fs::exists(path("data/marker"));
  };
  prepare();
  EXPECT_FALSE(is_prepared_again());
  write_lines("a.hi", {"एक दो", "तीन"});
  options_.corpora[0].weight = 3;
  EXPECT_FALSE(is_prepared_again());
  EXPECT_EQ(prepare().manifest.corpora[0].weight, 3);

  const auto time = fs::last_write_time(path("a.hi"));
  fs::last_write_time(write_lines("a.hi", {"एक दो", "चार"}), time);
  EXPECT_THAT(refusal_of([&] { Preparation{options_, path("data")}.begin(1, IfStale::refuse); }),
              HasSubstr("have changed"));
  EXPECT_TRUE(is_prepared_again());
  options_.vocabulary.alpha = 0.7;
  EXPECT_TRUE(is_prepared_again());
  options_.corpora[0].clean = false;
  EXPECT_TRUE(is_prepared_again());
}

TEST_F(Prepare, LeavesAFolderThatItDidNotMake) {
  add_corpus("a", {{"hi", {"एक"}}});
  write("data/precious.txt", "mine");
  EXPECT_THAT(refusal(), HasSubstr("did not prepare"));
  EXPECT_EQ(read_file(path("data/precious.txt")), "mine");
}

TEST_F(Prepare, UsesAnExistingVocabularyOfAnyKind) {
  const Lines lines = made_up_lines(500, 1);
  add_corpus("a", {{"hi", lines}});
  for (const bool by_word : {true, false}) {
    std::string model;
    sentencepiece::SetMinLogLevel(2);
    const std::string arguments = fmt::format("--vocab_size=200 --split_by_whitespace={}", by_word);
    ASSERT_TRUE(sentencepiece::SentencePieceTrainer::Train(arguments, lines, &model).ok());
    options_.vocabulary.file = write("theirs.model", model);
    const PreparedData data = prepare();
    EXPECT_EQ(data.vocabulary.bytes(), model);
    EXPECT_EQ(data.vocabulary.encodes_by_word(), by_word);
    EXPECT_EQ(data.vocabulary.mask(), 200);
    EXPECT_EQ(data.vocabulary.size(), 201);
    EXPECT_TRUE(decode_corpus(data, 0) == lines);
  }
  options_.vocabulary.file = path("a.hi");
  EXPECT_THAT(refusal(), HasSubstr("not a SentencePiece model"));
}

}  // namespace
}  // namespace tarjuma::tests
