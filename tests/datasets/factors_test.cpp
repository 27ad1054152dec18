#include <fmt/ranges.h>

#include "datasets/factors/english_words.h"
#include "datasets/factors/factored_text.h"
#include "datasets/factors/porter.h"
#include "datasets/shards/shard_cache.h"
#include "datasets/text/text_lines.h"
#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

TEST(Porter, IsTheOriginalAlgorithm) {
  const std::map<std::string, std::string> stems{{"is", "i"},
                                                 {"dying", "dy"},
                                                 {"hopping", "hop"},
                                                 {"filing", "file"},
                                                 {"agreed", "agre"},
                                                 {"possibly", "possibli"},
                                                 {"generalizations", "gener"},
                                                 {"controlling", "control"},
                                                 {"adoption", "adopt"},
                                                 {"s", ""},
                                                 {"cafés", "café"}};
  for (const auto& [word, stem] : stems) EXPECT_EQ(porter_stem(word), stem);
}

TEST(Porter, MatchesItsAuthorsList) {
  const fs::path folder = source_path("../shared/corpora/porter");
  if (!fs::exists(folder)) GTEST_SKIP() << "the list is not here";
  Lines words = read_lines(folder / "words.txt.xz");
  ASSERT_EQ(words.size(), 42'603);
  for (std::string& word : words) word = porter_stem(word);
  EXPECT_EQ(words, read_lines(folder / "stems.txt.xz"));
}

TEST(EnglishWords, AreSplitAsInThePennTreebank) {
  const std::map<std::string, std::string> cases{
      {"\"I can't,\" she said. It’s Mr. J. Rao's (old) dog!?",
       "\" I ca n't , \" she said . It ’s Mr. J. Rao 's ( old ) dog !?"},
      {"U.S. firms paid $1,000.50 (5%) at 10:30, e.g. AT&T.",
       "U.S. firms paid $ 1,000.50 ( 5 % ) at 10:30 , e.g. AT&T ."},
      {"A well-known boys' café...so--yes,no—I.",
       "A well-known boys ' café ... so -- yes , no — I ."},
      {"See https://example.org/a?b=c, or\u00A0me@example.org.\t",
       "See https://example.org/a?b=c , or me@example.org ."}};
  for (const auto& [line, words] : cases)
    EXPECT_EQ(fmt::to_string(fmt::join(split_english(line), " ")), words);
}

TEST(EnglishWords, AreJoinedAgain) {
  for (const std::string line : {"\"I can't,\" she said. It’s Mr. Rao's (old) dog!?",
                                 "The boys' 'new' café: $5 [or 10%]; “yes”."}) {
    EXPECT_EQ(join_english(fmt::to_string(fmt::join(split_english(line), " "))), line);
  }
}

class Tagging : public ProgramTest {
 protected:
  Exit train(const fs::path& treebank) const {
    return tarjuma({"tagger", "train", treebank, "--out", path("tagger")});
  }

  // Model-written and model-labelled.
  std::string treebank_ =
      "When\tWRB\nwe\tPRP\ncan\tMD\nsing\tVB\n\nwe\tPRP\nopened\tVBD\nthe\tDT\ncan\tNN\n\n"
      "we\tPRP\nwalked\tVBD\nthe\tDT\ndog\tNN\n\nwe\tPRP\ncan\tMD\nsing\tVB\n\n|\tSYM\n&"
      "\tCC\ns\tSYM";
};

TEST_F(Tagging, UsesContextAndEndingsAndFactorsEachLine) {
  ASSERT_EQ(train(write("bank", treebank_)).code, 0);
  EXPECT_EQ(
      must_run(program() + Words{"factor", "--tagger", path("tagger"),
                                 write("in", "When we can sing\n\nwe kicked the can\n| & s")}),
      "When|when|WRB we|we|PRP can|can|MD sing|sing|VB\n\nwe|we|PRP kicked|kick|VBD the|the|DT "
      "can|can|NN\n"
      "&#124;|&#124;|SYM &amp;|&amp;|CC s|s|SYM\n");
}

TEST_F(Tagging, ReadsConlluAlikeAndNamesBadLines) {
  train(write("bank", "Do\tVB\nn't\tRB\n#\tSYM\n"));
  const std::string expected = read_file(path("tagger"));
  const auto row = [](const char* id, const char* word, const char* tag) {
    return fmt::format("{}\t{}\t_\t_\t{}\t_\t_\t_\t_\t_\r\n", id, word, tag);
  };
  EXPECT_EQ(train(write("bank", "\uFEFF# text = Don't #\r\n" + row("1-2", "Don't", "_") +
                                    row("1", "Do", "VB") + row("2", "n't", "RB") +
                                    row("2.1", "go", "VB") + row("3", "#", "SYM")))
                .code,
            0);
  EXPECT_EQ(read_file(path("tagger")), expected);
  EXPECT_THAT(train(write("bank", "a\tDT\ndog NN\n")).output,
              HasSubstr("bank:2: is neither CoNLL-U nor"));
  EXPECT_EQ(tarjuma({"tagger", "train", write("bank", treebank_), "--out", path("bank")}).code, 2);
  EXPECT_EQ(read_file(path("bank")), treebank_);
}

TEST_F(Tagging, StringsAreStrippedInThreeWaysAndABarSurvives) {
  const Factoring factoring(
      {.method = FactorMethod::strings, .treebank = write("bank", treebank_)});
  const std::string line = "We can't sing (a | b & c, &amp; d).";
  const std::string spelt = factoring.spell(line, "en");
  EXPECT_THAT(spelt, HasSubstr(" sing|sing|VB "));
  EXPECT_EQ(factoring.restore(spelt, "en", Spacing::natural),
            "We can't sing (a | b & c, & amp; d).");
  const std::string malformed = "we|we |NN said|sai|VBD|VBD (|( so )|)|X ,|,|, Al 's||POS !|";
  EXPECT_EQ(factoring.restore(malformed, "en", Spacing::method1), "we said ( so ) , Al 's !");
  EXPECT_EQ(factoring.restore(malformed, "en", Spacing::method2), "we said ( so ), Al's!");
  EXPECT_EQ(factoring.restore("हाँ , a|b ।", "bho", Spacing::natural), "हाँ , a|b ।");
  EXPECT_EQ(factoring.restore("हाँ , a|b ।", "bho", Spacing::method2), "हाँ , a|b।");
  EXPECT_EQ(
      read_factored(write_factored(std::array{FactoredWord{"&#124;|&amp;", "a", "B"}}))[0].text,
      "&#124;|&amp;");
}

TEST_F(Tagging, TrueFactorsLieBesideThePiecesOfThePlainText) {
  add_corpus("a",
             {{"en", Lines(9, "we walked the dog, we opened the can")}, {"hi", Lines(9, "घर")}});
  add_corpus("b", {{"en", {"we qqq, walked"}}}, Role::valid);
  const PreparedData plain = prepare("plain");
  options_.factors = {.method = FactorMethod::embeddings, .treebank = write("bank", treebank_)};
  const PreparedData data = prepare();
  EXPECT_EQ(data.vocabulary.hash(), plain.vocabulary.hash());
  EXPECT_EQ(data.manifest.corpora[0].tokens(0), plain.manifest.corpora[0].tokens(0));

  const Shard& shard = data.manifest.corpora[1].shards[0];
  const Pieces pieces = ShardCache(data).read(shard, 0, "en", 0, shard.tokens[0]);
  const auto ids = [&](Factor factor) {
    std::vector<int32_t> all;
    for (const int32_t packed : pieces.factors) all.push_back(unpack_factor(factor, packed));
    return all;
  };
  const Json lists = Json::parse(read_file(data.folder / kFactorsFile));
  const auto stem = [&](const char* name) { return lists["stems"][name].get<int32_t>(); };
  // The pieces are "we", a space, three of "q", ",", "walked" and </s>.
  EXPECT_THAT(ids(Factor::stem), ElementsAre(stem("we"), 1, 1, 1, 1, stem(","), stem("walk"), 0));
  EXPECT_THAT(ids(Factor::part), ElementsAre(kWholeWord, kWordBegins, kInsideWord, kInsideWord,
                                             kWordEnds, kWholeWord, kWholeWord, 0));
  EXPECT_EQ(ids(Factor::tag)[6], lists["tags"]["VBD"]);

  flip_byte(data.folder / kTaggerFile, 50);
  EXPECT_THAT(refusal_of([&] { PreparedData{data.folder}; }), HasSubstr("tagger.json: is damaged"));
}

TEST_F(Tagging, ReachesTntsAccuracyOnTheEnglishWebTreebank) {
  const fs::path folder = source_path("../shared/corpora/tagging");
  if (!fs::exists(folder)) GTEST_SKIP() << "the treebank is not here";
  ASSERT_EQ(train(folder / "ewt-train.tt.xz").code, 0);
  EXPECT_GE(
      Json::parse(tarjuma({"tagger", "eval", path("tagger"), folder / "ewt-test.tt", "--json"})
                      .output)["accuracy"],
      92.4);
}

}  // namespace
}  // namespace tarjuma::tests
