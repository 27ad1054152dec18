#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

using Commands = ProgramTest;

TEST_F(Commands, BadUsageExitsWithTwo) {
  EXPECT_EQ(tarjuma({"--help"}).code, 0);
  EXPECT_EQ(tarjuma({}).code, 2);
  EXPECT_EQ(tarjuma({"run", path("recipe.toml")}).code, 2);
  EXPECT_EQ(tarjuma({"run", path("none.toml"), "--out", path("out")}).code, 2);
  EXPECT_EQ(tarjuma({"inspect", path("text")}).code, 2);
  EXPECT_EQ(try_run("out", {"--memory-limit", "lots"}).code, 2);
  EXPECT_EQ(try_run("out", {"--precision", "bf16"}).code, 2);
  EXPECT_FALSE(fs::exists(path("out")));
}

TEST_F(Commands, PrepareSaysWhatItDroppedAndLowered) {
  const Exit exit = tarjuma(
      {"prepare", path("recipe.toml"), "--out", path("out"), "--set", "vocabulary.size=9000"});
  EXPECT_EQ(exit.code, 0);
  EXPECT_THAT(exit.output,
              AllOf(HasSubstr("cannot supply 9000 pieces"), HasSubstr("dropped 1 wholly foreign")));
}

TEST_F(Commands, RunsShareAPreparedOrIndexedFolder) {
  run("own");
  ASSERT_EQ(tarjuma({"prepare", path("recipe.toml"), "--out", path("prepared")}).code, 0);
  run("borrower", {"data=prepared"});
  EXPECT_FALSE(fs::exists(path("borrower/data")));
  EXPECT_EQ(weights("borrower/model"), weights("own/model"));

  fs::remove(path("prepared/data/manifest.json"));
  fs::remove(path("prepared/data/piece_counts.json"));
  EXPECT_THAT(tarjuma({"index", path("prepared/data")}).output,
              HasSubstr("hi-mr (train): 75 pairs"));
  run("indexed", {"data=prepared/data"});
  EXPECT_EQ(losses("indexed").size(), 60);
}

TEST_F(Commands, TheResolvedRecipeRepeatsTheRun) {
  run("first", {"seed=5"});
  ASSERT_EQ(
      tarjuma({"run", path("first/recipe.toml"), "--out", path("second"), "--device", "cpu"}).code,
      0);
  run("other", {"seed=6"});
  EXPECT_EQ(weights("second/model"), weights("first/model"));
  EXPECT_NE(weights("other/model"), weights("first/model"));
}

TEST_F(Commands, InspectDescribesAndChecks) {
  run("out");
  const auto inspect = [&](const char* name) { return tarjuma({"inspect", path(name)}); };
  EXPECT_THAT(inspect("out/data").output, HasSubstr("hi-mr (valid): 15 pairs"));
  EXPECT_THAT(inspect("out/data/train/hi-mr/000000.h5").output,
              AllOf(HasSubstr("sentences: 75"), HasSubstr("mr 1: " + sample_lines("train.mr")[0])));
  EXPECT_THAT(inspect("out/checkpoints/last").output, HasSubstr("stage b, step 30"));
  EXPECT_THAT(inspect("out/model").output, AllOf(HasSubstr("width: 32"), HasSubstr("500 pieces")));
  EXPECT_THAT(inspect("out").output,
              AllOf(HasSubstr("data: "), HasSubstr("checkpoint: "), HasSubstr("model: ")));

  flip_byte(path("out/model/model.safetensors"), 20'000);
  const Exit damaged = inspect("out/model");
  EXPECT_EQ(damaged.code, 2);
  EXPECT_THAT(damaged.output, HasSubstr("model.safetensors: is damaged"));
}

TEST_F(Commands, AUsersOwnFilesAreNeverOverwritten) {
  const std::string recipe = read_file(path("recipe.toml"));
  EXPECT_EQ(try_run(".").code, 2);
  EXPECT_EQ(read_file(path("recipe.toml")), recipe);
  for (const char* name : {"a/model/notes", "b/data/notes", "c/metrics.jsonl"}) {
    write(name, "mine");
    EXPECT_EQ(try_run(std::string(name, 1)).code, 2);
    EXPECT_EQ(read_file(path(name)), "mine");
  }
}

TEST_F(Commands, ASecondJobOnTheSameFolderIsRefused) {
  const Words endless{"stage.a.steps=100000000", "--threads", "1"};
  const Process first(program() + run_arguments("out", endless));
  first.wait_for_output("tokens/s");
  EXPECT_THAT(try_run("out").output, HasSubstr("another job is using this folder"));
}

}  // namespace
}  // namespace tarjuma::tests
