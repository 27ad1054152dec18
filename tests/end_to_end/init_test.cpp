#include "launch/recipe/recipe.h"
#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

class Init : public ProgramTest {
 protected:
  // In the folder of the text.
  Exit try_init(const Words& arguments) const {
    return Process(Words{"env", "--chdir", path("text"), "LC_ALL=C"} + program() + Words{"init"} +
                   arguments)
        .wait();
  }
  Recipe init(const Words& arguments) const {
    return load_recipe(write("init.toml", try_init(arguments).output));
  }
};

TEST_F(Init, TwoFilesGiveAScoredModel) {
  const std::string name = "मेरा \"[1]\\ पाठ";
  compress(path("text") / (name + ".hi.xz"), as_utf16(read_file(path("text/patterns.hi"))), "xz");
  write("recipe.toml",
        try_init({"--train", "patterns.mr", name + ".hi.xz", "--time", "5m"}).output);
  EXPECT_THAT(run("out", {"stage.1.steps=5"}).output,
              AllOf(HasSubstr("5 updates"), HasSubstr("hi-mr-held-out mr-hi"),
                    Not(HasSubstr("valid denoise"))));
  const auto settings = [](const std::string& recipe) {
    return recipe.substr(recipe.find("hold_out"));
  };
  EXPECT_EQ(settings(try_init({"--train", "patterns.hi", "patterns.mr", "--time", "5m"}).output),
            settings(read_file(path("recipe.toml"))));
}

TEST_F(Init, FindsLanguagesAndColumns) {
  write("text/a.csv", "id,Marathi,Hindi,note\n1,a,b,c\n");
  write("text/mr-hi.tsv", "a\tb\n");
  write("text/a.jsonl", R"({"src": "a", "tgt": "b"})");
  write("text/a.tmx", "<tu><tuv xml:lang='mr-IN'/><tuv xml:lang='hi-IN'/></tu>");
  write("text/Hindi.txt", "a\n");
  write("text/one", "a\n");
  write("text/two", "a\n");
  const std::vector<std::pair<Words, Lines>> cases{
      {{"a.csv"}, {"Hindi", "Marathi"}},
      {{"mr-hi.tsv"}, {"2", "1"}},
      {{"a.jsonl", "--from", "mr", "--to", "hi"}, {"tgt", "src"}},
      {{"a.tmx"}, {"hi-IN", "mr-IN"}},
      {{"two", "one", "--languages", "mr", "hi"}, {}}};
  for (const auto& [arguments, columns] : cases) {
    const std::vector corpora =
        init(Words{"--mono", "Hindi.txt", "mr=one", "--train"} + arguments).text.corpora;
    EXPECT_THAT(corpora.at(0).languages, ElementsAre("hi", "mr"));
    EXPECT_EQ(corpora[0].columns, columns);
    EXPECT_TRUE(!columns.empty() || corpora[0].parts[0][0].filename() == "one");
    EXPECT_THAT(corpora.at(1).languages, ElementsAre("hi"));
    EXPECT_THAT(corpora.at(2).languages, ElementsAre("mr"));
  }
}

TEST_F(Init, SpendsTheTimeItIsGivenOnTheDirectionAskedFor) {
  write_lines("text/much.mr", made_up_lines(3000, 1));
  for (const auto& [time, seconds] : {std::pair{"10s", 10.0}, {"7m", 420.0}, {"3d", 259'200.0}}) {
    for (const char* device : {"cpu", "cuda"}) {
      const std::vector stages =
          init({"--train", "train.hi", "train.mr", "--mono", "much.mr", "--from", "hi", "--to",
                "mr", "--time", time, "--device", device})
              .training.stages;
      double total = 0;
      for (const StageOptions& stage : stages) total += stage.seconds;
      EXPECT_THAT(total, AllOf(testing::Gt(0), testing::Le(seconds)));
      EXPECT_THAT(stages.back().sampling.directions, ElementsAre("hi-mr"));
    }
  }
}

TEST_F(Init, BackTranslatesNoMoreOfALanguageThanThePairsHold) {
  const std::string side = read_file(path("text/train.mr"));
  write("text/much.mr", side + side + side + side);
  const std::vector stages =
      init({"--train", "train.hi", "train.mr", "--mono", "much.mr", "--time", "1h"})
          .training.stages;
  ASSERT_EQ(stages.size(), 2);
  EXPECT_NEAR(stages[1].synthetic_lines, 75, 5);
}

TEST_F(Init, MistakesAreNamed) {
  write("text/corpus", "a\n");
  write("text/a.csv", "a,b,c\n");
  const std::vector<std::pair<Words, std::string>> cases{
      {{"train.hi"}, "has no partner"},
      {{"train.hi", "corpus"}, "Add --languages"},
      {{"train.hi", "valid.hi"}, "both sides seem to be in hi"},
      {{"train.hi", "valid.mr"}, "has 75 lines"},
      {{"a.csv"}, "Choose two with --columns"},
      {{"train.hi", "train.mr", "--from", "en", "--to", "mr"}, "--from: en is not a language"},
      {{"train.hi", "train.mr", "--time", "5"}, "--time must be a duration"}};
  for (const auto& [arguments, message] : cases) {
    const Exit exit = try_init(Words{"--train"} + arguments);
    EXPECT_EQ(exit.code, 2);
    EXPECT_THAT(exit.output, HasSubstr(message));
  }
}

}  // namespace
}  // namespace tarjuma::tests
