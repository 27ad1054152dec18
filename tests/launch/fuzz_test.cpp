// Seeded mutations of sound input. Each parser must accept one or refuse it with InputError.
// make sanitize runs many more rounds, under AddressSanitizer.

#include <ATen/ops/ones.h>

#include <cstdlib>

#include "datasets/factors/factored_text.h"
#include "datasets/factors/treebank.h"
#include "datasets/tables/table.h"
#include "datasets/text/unicode.h"
#include "launch/recipe/recipe.h"
#include "support/random.h"
#include "tests/helpers/fixtures.h"
#include "trainer/model/safetensors.h"
#include "trainer/score/scorer.h"

namespace tarjuma::tests {
namespace {

std::string mutated(std::string text, Random& random) {
  const Lines awkward{"\"",    "\t",   "\n",       "\r",     ",",
                      "|",     "&",    "<",        "[",      "{",
                      "=",     ".",    "-1",       "0",      " ",
                      "'",     "\xff", "\xe0\xa4", "\uFEFF", "99999999999999999999",
                      "1e999", "nan",  "[]",       "{}",     std::string(1, '\0')};
  for (int64_t edits = 1 + random.below(3); edits > 0; --edits) {
    const int64_t place = random.below(std::ssize(text) + 1);
    const std::array<std::string, 4> inserts{
        "", awkward[random.below(std::ssize(awkward))],
        text.substr(random.below(std::ssize(text) + 1), random.below(20)),
        std::string(1, static_cast<char>(random.bits()))};
    text.replace(place, random.below(20) == 0 ? std::string::npos : random.below(3),
                 inserts.at(random.below(4)));
  }
  return text;
}

class Fuzzing : public FolderTest {
 protected:
  static void fuzz(const std::string& sound, const std::function<void(const std::string&)>& parse) {
    const char* wanted = std::getenv("TARJUMA_FUZZ_ROUNDS");
    const int64_t rounds = wanted != nullptr ? std::stoll(wanted) : 300;
    ASSERT_NO_THROW(parse(sound));
    Random random(Key(1).with(sound));
    for (int64_t round = 0; round < rounds; ++round) {
      const std::string text = mutated(sound, random);
      ASSERT_NO_THROW(refusal_of([&] { parse(text); })) << text;
    }
  }
};

TEST_F(Fuzzing, Tables) {
  const std::map<std::string, std::string> tables{
      {"a.csv", "hi,mr\r\n\"a,\"\"b\"\"\nc\",घर\r\nd,\r\n"},
      {"a.tsv", "hi\tmr\n\"a\"\tघर\nb\t\"c\"\"\"\n"},
      {"a.txt", as_utf16("hi\tmr\r\na\t😀\r\n")},
      {"a.jsonl", R"({"a": {"hi": "\u0918", "mr": 1}})"
                  "\n"
                  R"({"mr": "b", "hi": [null]})"},
      {"a.tmx",
       "<tmx><tu><tuv xml:lang='hi'><seg>a<ph>b</ph>&amp;</seg></tuv><tuv "
       "lang='mr'><seg>घर</seg></tuv></tu></tmx>"}};
  for (const auto& table : tables) {
    fuzz(table.second, [&](const std::string& text) {
      const auto reader = open_column(write(table.first, text), {"hi", "mr"}, 1);
      for (std::string line; reader->append_line(line); line.clear())
        EXPECT_THAT(line, Not(HasSubstr("\n")));
    });
  }
}

TEST_F(Fuzzing, RecipesAndOverrides) {
  write("a.csv", "");
  const std::string recipe = R"([[corpus]]
table = "*.csv"
columns = { hi = 1, mr = "b" }
hold_out = { valid = 5 }
[[stage]]
name = "a"
objectives = { mt = [[0, 1], [50, 0.5]] }
time = "1h30m"
)";
  fuzz(recipe, [&](const std::string& text) { load_recipe(write("r.toml", text)); });
  write("r.toml", recipe);
  fuzz(R"(stage.a.corpora={ hi-mr = 2 })",
       [&](const std::string& text) { load_recipe(path("r.toml"), Lines{text}); });
  fuzz("extends = 'r.toml'\n" + recipe,
       [&](const std::string& text) { load_recipe(write("s.toml", text)); });
}

TEST_F(Fuzzing, Safetensors) {
  const NamedTensors tensors{{"a", at::ones({2})}, {"b", at::ones({1, 3})}};
  write_safetensors(path("sound"), tensors);
  fuzz(read_file(path("sound")),
       [&](const std::string& text) { read_safetensors(write("a", text), tensors); });
}

TEST_F(Fuzzing, TreebanksFactorsAndScores) {
  fuzz("# a\n1-2\tb\t_\t_\t_\t_\t_\t_\t_\t_\n1\tWe\twe\tPRON\tPRP\t_\t2\tn\t_\t_\n\nran\tVBD\n",
       [&](const std::string& text) {
         read_treebank(write("a", text), [](const TaggedSentence& sentence) {
           EXPECT_EQ(sentence.words.size(), sentence.tags.size());
         });
       });
  write("bank", "We\tPRP\nran\tVBD\n");
  const Tagger tagger(TagCounts::of_treebank(path("bank")));
  const std::string line =
      R"(He said|say|VBD "don't" (U.S., 3.5%) a&#124;b &amp; घर। relational...)";
  const Scorer scorer({{line}}, Tokeniser::intl);
  fuzz(line, [&](const std::string& text) {
    if (!is_text(text)) return;
    write_factored(read_factored(text));
    write_factored(analyse_english(text, tagger));
    tokenise(text, Tokeniser::thirteen_a);
    for (const Metric metric : kMetrics) EXPECT_GE(scorer.compare(metric, Lines{text}).score(), 0);
    refusal_of([&] { check_factored(text, "a", 1); });
  });
}

}  // namespace
}  // namespace tarjuma::tests
