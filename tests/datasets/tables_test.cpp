#include "datasets/tables/table.h"

#include "datasets/prepare/corpus_reader.h"
#include "support/record.h"
#include "tests/helpers/fixtures.h"

namespace tarjuma::tests {
namespace {

std::string replaced(std::string_view text, char character, std::string_view by) {
  std::string result;
  for (const char c : text) result += c == character ? by : std::string_view(&c, 1);
  return result;
}

// As a spreadsheet writes it.
std::string cell(const std::string& text, char delimiter) {
  const bool needs_quotes =
      text.find_first_of(std::string{delimiter, '"', '\n'}) != std::string::npos;
  return needs_quotes ? '"' + replaced(text, '"', R"("")") + '"' : text;
}

class Tables : public FolderTest {
 protected:
  Lines column(const std::string& name, const std::string& content, const Lines& columns,
               size_t side = 0) const {
    const auto reader = open_column(write(name, content), columns, side);
    Lines lines;
    for (std::string line; reader->append_line(line); line.clear()) lines.push_back(line);
    return lines;
  }
  std::string refusal(const std::string& name, const std::string& content,
                      const Lines& columns = {"1", "2"}) const {
    return refusal_of([&] { column(name, content, columns); });
  }
};

TEST_F(Tables, EveryWayOfSavingGivesTheShardsOfCleanFiles) {
  Lines hindi = sample_lines("train.hi");
  Lines marathi = sample_lines("train.mr");
  hindi.insert(hindi.begin() + 3, {R"("हाँ," उसने कहा; <ठीक> & सही)", R"("यह आधा उद्धरण है)"});
  marathi.insert(marathi.begin() + 3, {R"("हो," तो म्हणाला; <ठीक> & बरोबर)", R"(हे अर्धे अवतरण आहे")"});
  CorpusOptions& corpus = add_corpus("a", {{"hi", hindi}, {"mr", marathi}});
  const std::string expected = prepare().manifest.identity();
  const auto rows =
      [&](const std::function<std::string(const std::string&, const std::string&)>& row) {
        std::string text;
        for (size_t i = 0; i < hindi.size(); ++i) text += row(hindi[i], marathi[i]);
        return text;
      };
  const auto sheet = [&](char delimiter, const char* before) {
    return rows([&](const auto& hi, const auto& mr) {
      return before + cell(mr, delimiter) + delimiter + cell(hi, delimiter) + "\r\n";
    });
  };
  const auto escaped = [](const std::string& text) {
    return replaced(replaced(text, '&', "&amp;"), '<', "&lt;");
  };
  const std::string tmx =
      "<!DOCTYPE tmx SYSTEM 'tmx14.dtd'><tmx><body>" + rows([&](const auto& hi, const auto& mr) {
        return fmt::format(
            "<tu><note>x</note><tuv lang='MR'><seg><bpt i='1'>&lt;b></bpt>{}</seg></tuv>\n"
            "<tuv xml:lang='hi-IN'><seg><hi>{}</hi></seg></tuv></tu>\n",
            escaped(mr), escaped(hi));
      }) +
      "</body></tmx>";
  const std::string json = rows([](const auto& hi, const auto& mr) {
    return Json{{"id", 1}, {"translation", {{"hi", hi}, {"mr", mr}}}}.dump(-1, ' ', true) + '\n';
  });
  compress(path("packed"), sheet(',', ""), "gzip");
  const std::vector<std::tuple<std::string, std::string, Lines>> files{
      {"plain.csv", sheet(',', ""), {"2", "1"}},
      {"मेरी शीट.CSV", "\uFEFFid,Marathi, Hindi \r\n" + sheet(',', "7,") + "\r\n", {"hi", "mr"}},
      {"header.csv", "target;source\r\n" + sheet(';', ""), {"2", "1"}},
      {"a.csv.gz", read_file(path("packed")), {"2", "1"}},
      {"unicode.txt", as_utf16("B\tA\r\n" + sheet('\t', "")), {"A", "B"}},
      {"pasted.tsv",
       rows([](const auto& hi, const auto& mr) { return hi + '\t' + mr + '\n'; }),
       {"1", "2"}},
      {"a.jsonl", json, {"hi", "translation.mr"}},
      {"a.tmx", tmx, {"hi", "mr"}},
      {"wide.tmx", as_utf16("<?xml version='1.0' encoding='UTF-16'?>" + tmx), {"hi", "mr"}}};
  for (const auto& [name, content, columns] : files) {
    corpus.parts = {AlignedFiles(2, write(name, content))};
    corpus.columns = columns;
    EXPECT_EQ(prepare().manifest.identity(), expected) << name;
  }

  corpus.columns.clear();
  corpus.parts = {{write("a b.hi", as_utf16(replaced(read_file(path("a.hi")), '\n', "\r\n"))),
                   write("a.mr", replaced(read_file(path("a.mr")), ' ', "\u2028"))}};
  EXPECT_EQ(prepare().manifest.identity(), expected);
}

TEST_F(Tables, KeepEachRecordOnOneLine) {
  EXPECT_THAT(column("a.csv", "\"a\r\nb\",c\nd,\n", {"1", "2"}), ElementsAre("a b", "d"));
  EXPECT_THAT(column("a.jsonl",
                     R"({"hi": "a\nb", "mr": null})"
                     "\n"
                     R"({"mr": 3})",
                     {"hi", "mr"}, 1),
              ElementsAre("", "3"));
  const std::string variants =
      "<tu><tuv lang='pt-PT'><seg>a</seg></tuv><tuv lang='pt-BR'><seg>b</seg></tuv></tu>";
  EXPECT_THAT(column("a.tmx", variants, {"pt-br"}), ElementsAre("b"));
}

TEST_F(Tables, MistakesAreNamedWithTheirLine) {
  EXPECT_THAT(refusal("a.csv", "a,b\nc,d\ne, f,g\n"), HasSubstr("a.csv:3: the row has 3 cells"));
  EXPECT_THAT(refusal("a.csv", "a,b\n\"c,d\ne,f\n"), HasSubstr("a.csv:2: the row opens a quote"));
  EXPECT_THAT(refusal("a.tsv", "\"a\" x\tb\nc\td\ne\n"), HasSubstr("a.tsv:3: the row has 1 cells"));
  EXPECT_THAT(refusal("a.csv", "x,y\n", {"hi", "mr"}),
              HasSubstr("no column hi, only these 2: x | y"));
  EXPECT_THAT(refusal("a.jsonl", "{}\n[1]\n"), HasSubstr("a.jsonl:2: is not a JSON object"));
  EXPECT_THAT(refusal("a.jsonl", std::string(100'000, '[')), HasSubstr("nested"));
  EXPECT_THAT(refusal("a.jsonl", R"({"en": "a"})", {"hi"}), HasSubstr("no column hi"));
  EXPECT_THAT(refusal("a.tmx", "<tmx>\n<tu></tmx>"), HasSubstr("a.tmx:2: is not XML"));
  EXPECT_THAT(refusal("a.xlsx", "PK"), HasSubstr("must end in .csv"));
}

}  // namespace
}  // namespace tarjuma::tests
