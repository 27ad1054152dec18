#include <csignal>

#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

class Resume : public ProgramTest {
 protected:
  void expect_same_run(const std::string& out, const std::string& expected) const {
    EXPECT_EQ(weights(out + "/model"), weights(expected + "/model"));
    EXPECT_EQ(weights(out + "/checkpoints/last"), weights(expected + "/checkpoints/last"));
    EXPECT_EQ(losses(out), losses(expected));
  }
};

TEST_F(Resume, WithMoreStepsIsBitIdentical) {
  run("unbroken");
  run("broken", {"stage.b.steps=13"});
  run("broken");
  expect_same_run("broken", "unbroken");
}

TEST_F(Resume, AfterSignalsAndKillsIsBitIdentical) {
  const Words options{"log_every=7", "stage.a.steps=200", "stage.b.steps=200"};
  run("unbroken", options);
  for (const int signal : {SIGKILL, SIGINT, SIGKILL, SIGTERM, SIGUSR1, SIGKILL}) {
    Process job(program() + run_arguments("broken", options));
    job.wait_for_output(signal == SIGKILL ? "perplexity" : "tokens/s");
    job.send(signal);
    EXPECT_EQ(job.wait().code, signal == SIGKILL ? 128 + SIGKILL : 75);
  }
  run("broken", options);
  expect_same_run("broken", "unbroken");
  EXPECT_EQ(metrics("broken", "valid"), metrics("unbroken", "valid"));
}

TEST_F(Resume, AFinishedRunDoesNothing) {
  run("out");
  const std::string before = read_file(path("out/metrics.jsonl"));
  EXPECT_THAT(run("out").output,
              AllOf(HasSubstr("up to date"), HasSubstr("already"), Not(HasSubstr("tokens/s"))));
  EXPECT_EQ(read_file(path("out/metrics.jsonl")), before);
}

TEST_F(Resume, FallsBackFromADamagedCheckpoint) {
  run("unbroken");
  run("broken", {"stage.b.steps=12"});
  flip_byte(path("broken/checkpoints/2-b-00000012/optimiser.safetensors"), 20'000);
  EXPECT_THAT(run("broken").output,
              AllOf(HasSubstr("is damaged"), HasSubstr("resuming after step 10")));
  expect_same_run("broken", "unbroken");
}

TEST_F(Resume, RefusesAChangedRecipeOrTextAndLosesNothing) {
  run("out", {"stage.b.steps=5"});
  const std::string recipe = read_file(path("out/recipe.toml"));
  const Exit changed = try_run("out", {"stage.b.learning_rate=1"});
  EXPECT_EQ(changed.code, 2);
  EXPECT_THAT(changed.output, HasSubstr("stage.b.learning_rate was 0.003 and is 1"));
  EXPECT_EQ(read_file(path("out/recipe.toml")), recipe);

  const std::string text = read_file(path("text/mono.hi"));
  write("text/mono.hi", text + "नया\n");
  EXPECT_THAT(try_run("out").output, HasSubstr("have changed"));
  fs::remove_all(path("out/data"));
  EXPECT_THAT(try_run("out").output, HasSubstr("the data is different"));
  fs::remove_all(path("out/data"));
  write("text/mono.hi", text);
  EXPECT_THAT(run("out").output, HasSubstr("resuming after step 5"));
}

// These files are as each release wrote them, and must never be regenerated.
TEST_F(Resume, FromEveryFormatVersion) {
  const std::map<std::string, std::vector<double>> next_losses{
      {"version-1", {6.411837, 5.916155, 6.065535}},
      {"version-2", {6.395778, 6.327470, 6.094288}},
      {"version-2-factored", {4.533753, 4.452152, 4.284275}}};
  for (const auto& [version, expected] : next_losses) {
    const fs::path folder = source_path("tests/formats") / version;
    fs::copy(folder, path(version), fs::copy_options::recursive);
    EXPECT_THAT(must_run(program() + Words{"run", folder.string() + ".toml", "--out", path(version),
                                           "--set", "stage.1.steps=6", "--device", "cpu"}),
                HasSubstr("resuming after step 3"));
    EXPECT_THAT(losses(version), testing::Pointwise(testing::DoubleNear(1e-4), expected));
  }
}

}  // namespace
}  // namespace tarjuma::tests
