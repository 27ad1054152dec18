#include "datasets/text/cleaning.h"
#include "datasets/text/line_reader.h"
#include "datasets/text/unicode.h"
#include "tests/helpers/fixtures.h"

namespace tarjuma::tests {
namespace {

Lines read_lines(const fs::path& path) {
  LineReader reader(path);
  Lines lines;
  for (std::string line; reader.append_line(line); line.clear()) lines.push_back(line);
  return lines;
}

using Reading = FolderTest;

TEST_F(Reading, OnlyLineFeedEndsALine) {
  EXPECT_THAT(read_lines(write("a", "a\rb\u2028c\n\nd\r\ne")),
              ElementsAre("a\rb\u2028c", "", "d\r", "e"));
  EXPECT_THAT(read_lines(write("a", "\n")), ElementsAre(""));
  EXPECT_THAT(read_lines(write("a", "")), ElementsAre());
}

TEST_F(Reading, CompressedFilesWholeJoinedAndCutShort) {
  Lines lines = made_up_lines(5000, 1);
  lines.emplace_back(1'000'000, 'x');
  const std::string text = read_file(write_lines("plain", lines));
  for (const char* filter : {"gzip", "xz", "zstd", "bzip2"}) {
    SCOPED_TRACE(filter);
    compress(path("packed"), text, filter);
    const std::string packed = read_file(path("packed"));
    EXPECT_TRUE(read_lines(path("packed")) == lines);
    EXPECT_EQ(read_lines(write("joined", packed + packed)).size(), 2 * lines.size());
    EXPECT_THAT(refusal_of([&] { read_lines(write("cut", packed.substr(0, packed.size() / 2))); }),
                AllOf(HasSubstr("cut:"), HasSubstr("damaged or cut short")));
  }
}

TEST_F(Reading, Utf16AcrossBlocksAndCutShort) {
  Lines lines = made_up_lines(9000, 1);
  for (std::string& line : lines) line += "😀";
  const std::string text = read_file(write_lines("plain", lines));
  lines[0].insert(0, "\uFEFF");
  for (const bool is_big_endian : {false, true}) {
    EXPECT_TRUE(read_lines(write("wide", as_utf16(text, is_big_endian))) == lines);
  }
  const std::string wide = as_utf16("a\nb\n😀");
  EXPECT_THAT(refusal_of([&] { read_lines(write("cut", wide.substr(0, wide.size() - 2))); }),
              HasSubstr("cut:3: begins as UTF-16LE, and is damaged"));
  EXPECT_THAT(refusal_of([&] { read_lines(write("mac", "a\rb\rc\r")); }), HasSubstr("CR alone"));
}

TEST(Unicode, TellsTextFromBrokenBytes) {
  EXPECT_TRUE(is_text("हिंदी \uFFFD 😀"));
  EXPECT_FALSE(is_text("caf\xE9"));
  EXPECT_FALSE(is_text("\xE0\xA4"));
  EXPECT_FALSE(is_text("\xED\xA0\x80"));
  EXPECT_FALSE(is_text(std::string_view("\x39\x09\x20\x00", 4)));
}

std::string cleaned(std::string line) {
  remove_foreign_text(line);
  std::string words;
  for_each_word(
      line, [&](std::string_view word) { words.append(words.empty() ? "" : " ").append(word); });
  return words;
}

TEST(Cleaning, RemovesUrlsAddressesAndEnglish) {
  EXPECT_EQ(cleaned("देखें https://example.org/a?b=1&c=भारत यहाँ"), "देखें यहाँ");
  EXPECT_EQ(cleaned("देखें WWW.EXAMPLE.ORG/12 और example.org/page यहाँ"), "देखें और यहाँ");
  EXPECT_EQ(cleaned("लिखें 12.a+b@example.org पर"), "लिखें पर");
  EXPECT_EQ(cleaned("वह Don't stop, it's 5G-ready बोला"), "वह बोला");
  EXPECT_EQ(cleaned("गुणवत्ता (very poor) कमी"), "गुणवत्ता कमी");
  EXPECT_EQ(cleaned("यह café और cafe\u0301 #TeamIndia है"), "यह और है");
  EXPECT_EQ(cleaned("नयाPhoneलिया"), "नया लिया");
}

TEST(Cleaning, LeavesOtherTextAlone) {
  for (const char* text :
       {"कीमत ₹ 1,250.50 (लगभग) है। २०२०!", "वाऱ्या र्\u200Dय क्\u200Cष", "سنڌي ٻولي، 12"}) {
    std::string line = text;
    EXPECT_FALSE(remove_foreign_text(line));
    EXPECT_EQ(line, text);
  }
}

}  // namespace
}  // namespace tarjuma::tests
