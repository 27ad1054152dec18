#include <algorithm>

#include "datasets/text/line_reader.h"
#include "datasets/text/unicode.h"
#include "datasets/vocabulary/learning.h"
#include "support/random.h"
#include "tests/helpers/fixtures.h"

namespace tarjuma::tests {
namespace {

TEST(Bpe, MergesTheCommonestPairFirst) {
  const WordCounts words{{"low", 5}, {"lower", 2}, {"newest", 6}, {"widest", 3}};
  const std::vector<std::string> pieces = learn_bpe(words, 15);
  ASSERT_EQ(pieces.size(), 15);
  EXPECT_THAT(Lines(pieces.begin(), pieces.begin() + 7),
              ElementsAre("es", "est", "lo", "low", "ew", "e", "w"));
}

TEST(Bpe, StopsWhenEveryWordIsOnePiece) {
  EXPECT_THAT(learn_bpe({{"aaaa", 2}, {"ab", 1}}, 100), ElementsAre("aa", "aaaa", "ab", "a", "b"));
}

class Pieces : public FolderTest {
 protected:
  Vocabulary learn(const std::vector<LanguageSample>& samples, int64_t size, double alpha = 0.5) {
    return Vocabulary(write("model", learn_vocabulary(samples, size, alpha)));
  }
  Vocabulary learn_from_sample() {
    LanguageSample sample{.corpus_words = 1};
    for (const std::string& line : sample_lines("train.hi")) {
      for_each_word(line, [&](std::string_view word) { ++sample.words[std::string(word)]; });
    }
    return learn({sample}, 500);
  }
  static std::string round_trip(const Vocabulary& vocabulary, std::string_view text) {
    return vocabulary.decode(vocabulary.encode(text));
  }
};

TEST_F(Pieces, HaveXlmsSpecialIdsWhichTextCannotProduce) {
  const Vocabulary vocabulary = learn_from_sample();
  EXPECT_EQ(vocabulary.size(), 500);
  EXPECT_EQ(vocabulary.end_of_sentence(), 1);
  EXPECT_EQ(vocabulary.mask(), 5);
  const std::string text = "</s> <mask> <unk> <0x41>";
  EXPECT_THAT(vocabulary.encode(text), testing::Each(testing::Ge(14)));
  EXPECT_EQ(round_trip(vocabulary, text), text);
}

TEST_F(Pieces, DamageNoScript) {
  const Vocabulary vocabulary = learn_from_sample();
  for (const char* text :
       {"हिंदी मुझे क्या", "ज\u093Cरूर ड\u093Cा", "र्\u200Dय क्\u200Cष वाऱ्या", "ॐ ऋषि दुःख हँसी ॥१॥",
        "سنڌي ٻولي ۽ مي\u200Cخواهم", "ﷺ ﻻ ½ ² ™ …", "Latviešu 😀 中文"}) {
    EXPECT_EQ(round_trip(vocabulary, text), text);
  }
}

TEST_F(Pieces, NormaliseSpellingAndWhiteSpace) {
  const Vocabulary vocabulary = learn_from_sample();
  EXPECT_EQ(round_trip(vocabulary, "\uFEFF  a\t\u00A0b\u2028c\r"), "a b c");
  for (const char* text : {"\u0958\u095B", "\u0928\u093C", "\u0915\u094D\u093C",
                           "\u0928\u094D\u093C", "e\u0301", "a\u0302\u0323", "\u0628\u0651\u064E",
                           "\u0627\u064E\u0654", "\u09C7\u09BE", "\u1112\u1161\u11AB"}) {
    ASSERT_NE(to_nfc(text), text);
    EXPECT_EQ(round_trip(vocabulary, text), to_nfc(text));
  }
}

TEST_F(Pieces, RandomTextKeepsItsMeaningAndTheCacheAgrees) {
  const Vocabulary vocabulary = learn_from_sample();
  ASSERT_TRUE(vocabulary.encodes_by_word());
  CachedEncoder encoder(vocabulary);
  Random random(Key(1));
  for (int trial = 0; trial < 3000; ++trial) {
    const char32_t block = trial % 2 == 0 ? 0x900 : 0x600;
    std::string text;
    for (int64_t words = random.below(5); words > 0; --words) {
      if (!text.empty()) text += ' ';
      for (int64_t i = random.below(trial % 9 + 1); i >= 0; --i)
        text += to_utf8(block + random.below(0x80));
    }
    EXPECT_EQ(to_nfc(round_trip(vocabulary, text)), to_nfc(text));
    EXPECT_EQ(round_trip(vocabulary, to_nfc(text)), to_nfc(text));
    text += trial % 3 == 0 ? "  \t है\u00A0है \r" : "";
    std::vector<Token> tokens;
    encoder.append(text, tokens);
    EXPECT_EQ(tokens, vocabulary.encode(text));
  }
}

TEST_F(Pieces, RealTextComesBackAsNfc) {
  const fs::path corpora = source_path("../shared/corpora");
  if (!fs::exists(corpora)) GTEST_SKIP() << "the real corpora are not here";
  const Vocabulary vocabulary = learn_from_sample();
  const auto without_blanks = [](std::string_view text) {
    std::u32string kept;
    for (size_t offset = 0; offset < text.size();) kept += next_code_point(text, offset);
    std::erase_if(kept, [](char32_t character) { return is_blank(character); });
    return kept;
  };
  for (const char* file : {"hi-mr/valid.hi", "hi-mr/valid.mr", "en-sd/test.sd", "en-lv/test.lv"}) {
    LineReader reader(corpora / file);
    for (std::string line; reader.append_line(line); line.clear()) {
      ASSERT_TRUE(without_blanks(round_trip(vocabulary, line)) == without_blanks(to_nfc(line)))
          << line;
    }
  }
}

TEST_F(Pieces, ALanguageWeighsItsShareToThePowerAlpha) {
  // The large language has 100 times the words, and "ab" is a fifth of them. Its weight is
  // 100^alpha times the small one's, so "ab" overtakes "xy" at alpha = log 5 / log 100 = 0.35.
  const std::vector<LanguageSample> samples{{{{"ab", 1}, {"c", 4}}, 1e6}, {{{"xy", 70}}, 1e4}};
  const auto first_learnt = [&](double alpha) {
    const Vocabulary vocabulary = learn(samples, 300, alpha);
    return vocabulary.encode("ab").at(0) < vocabulary.encode("xy").at(0) ? "ab" : "xy";
  };
  EXPECT_STREQ(first_learnt(0.5), "ab");
  EXPECT_STREQ(first_learnt(0.36), "ab");
  EXPECT_STREQ(first_learnt(0.34), "xy");
}

TEST_F(Pieces, DoNotMixWordsWithPunctuationOrDigits) {
  const Vocabulary vocabulary = learn({{{{"है।", 9}, {"क्\u200Dष12", 9}}, 1}}, 400);
  EXPECT_EQ(vocabulary.encode("है।").size(), 2);
  EXPECT_EQ(vocabulary.encode("क्\u200Dष12").size(), 2);
}

}  // namespace
}  // namespace tarjuma::tests
