#include <set>

#include "tests/helpers/program.h"
#include "trainer/devices/gpus.h"

namespace tarjuma::tests {
namespace {

using Training = ProgramTest;

TEST_F(Training, TheDemoLearnsToTranslateUnseenSentences) {
  const Exit exit = tarjuma({"run", source_path("configs/demo.toml"), "--out", path("out")});
  ASSERT_EQ(exit.code, 0) << exit.output;
  const Json scores = Json::parse(read_file(path("out/scores.json")));
  ASSERT_EQ(scores.size(), 2);
  for (const Json& score : scores)
    EXPECT_GT(score["model"]["chrf"], score["copy"]["chrf"].get<double>() + 30) << score;
}

TEST_F(Training, MetricsHaveEachStepOnceAndEveryObjective) {
  run("out");
  std::set<std::string> objectives;
  int64_t count = 0;
  for (const Json& line : metrics("out")) {
    EXPECT_EQ(line["stage"], count < 30 ? "a" : "b");
    EXPECT_EQ(line["step"], count++ % 30 + 1);
    EXPECT_GT(line["tokens_per_s"], 0);
    objectives.insert(line["objective"].get<std::string>());
  }
  EXPECT_EQ(count, 60);
  EXPECT_THAT(objectives, ElementsAre("clm", "denoise", "mlm", "mt", "tlm"));
  EXPECT_LT(losses("out")[30], losses("out")[0] - 0.2) << "stage b did not start from stage a";
}

TEST_F(Training, StopsEarlyAndHandsOnTheBestWeights) {
  const Exit exit =
      run("out", {"stage.b.steps=100000", "stage.b.patience=3", "stage.b.objectives=clm"});
  EXPECT_THAT(exit.output, HasSubstr("stopped early"));
  std::vector<Json> lines = metrics("out", "valid");
  std::erase_if(lines, [](const Json& line) { return line["stage"] != "b"; });
  const auto best =
      std::ranges::min_element(lines, {}, [](const Json& line) { return line["perplexity"]; });
  EXPECT_EQ(lines.end() - best, 4);
  EXPECT_EQ(weights("out/model"),
            weights(fmt::format("out/checkpoints/2-b-{:08}", (*best)["step"].get<int>())));
  EXPECT_EQ(weights("out/model"), weights("out/checkpoints/best"));
  EXPECT_NE(weights("out/model"), weights("out/checkpoints/last"));
  EXPECT_LE(std::distance(fs::directory_iterator(path("out/checkpoints")), {}), 2 * 4 + 2);
}

TEST_F(Training, WithoutValidationTheModelIsTheLastWeights) {
  run("out", {"corpus.3.role=test"});
  EXPECT_THAT(metrics("out", "valid"), ElementsAre());
  EXPECT_EQ(weights("out/model"), weights("out/checkpoints/2-b-00000030"));
}

TEST_F(Training, ATimeBudgetCountsAcrossRestartsAndDrivesTheSchedule) {
  run("out", {"stage.b.time=1s", "stage.b.schedule=warmup_decay"});
  run("out", {"stage.b.time=2s", "stage.b.schedule=warmup_decay"});
  const std::vector<Json> lines = metrics("out");
  const double before_last = lines[lines.size() - 2]["seconds"];
  EXPECT_GE(lines.back()["seconds"], 2);
  EXPECT_LT(before_last, 2);
  const double step = lines.back()["step"];
  EXPECT_NEAR(lines.back()["learning_rate"],
              3e-3 * std::min({step / 5, 1.0, (1 - before_last / 2) / 0.6}), 1e-9);
}

TEST_F(Training, DivergenceStopsTheRunAndSavesNothingOfIt) {
  const Exit exit = try_run("out", {"stage.b.learning_rate=1e15", "stage.b.save_every=1000"});
  EXPECT_EQ(exit.code, 1);
  EXPECT_THAT(exit.output, HasSubstr("b: training has diverged"));
  EXPECT_EQ(fs::read_symlink(path("out/checkpoints/last")), "1-a-00000030");
  EXPECT_FALSE(fs::exists(path("out/model")));
}

TEST_F(Training, ALaterStagesMistakeIsFoundBeforeTrainingStarts) {
  const Exit exit = try_run("out", {"stage.b.stream_length=65"});
  EXPECT_EQ(exit.code, 2);
  EXPECT_THAT(exit.output,
              AllOf(HasSubstr("stage b"), HasSubstr("65 positions"), Not(HasSubstr("tokens/s"))));
}

TEST_F(Training, AValidPairLongerThanTheModelIsStillScored) {
  write_lines("text/valid.hi", {made_up_lines(1, 7, 2000)[0], ""});
  write_lines("text/valid.mr", {"घर", "घर नदी"});
  run("out");
  EXPECT_EQ(metrics("out", "valid").back()["valid"].size(), 9);
}

class Memory : public ProgramTest {
 protected:
  Words wide_{"model.width=256", "model.layers=6", "stage.a.batch_tokens=4096",
              "stage.a.steps=1", "--threads",      "2"};
};

TEST_F(Memory, ALimitShrinksTheMicroBatchAndNotTheUpdate) {
  const Words options = wide_ + Words{"stage.b.steps=2", "stage.b.objectives=tlm"};
  run("free", options);
  const int64_t limit = kHasCuda ? 770'000'000 : 420'000'000;
  const Exit limited = run("limited", options + Words{"--memory-limit", std::to_string(limit)});
  EXPECT_THAT(limited.output, Not(HasSubstr("up to 2048 tokens")));
  EXPECT_LT(limited.peak_bytes, limit);
  EXPECT_THAT(losses("limited"), testing::Pointwise(testing::DoubleNear(1e-4), losses("free")));
}

TEST_F(Memory, ThePapersModelTakes65536TokensAnUpdateInOneGigabyte) {
  Lines lines = made_up_lines(40'000, 1);
  for (size_t i = 0; i < lines.size(); ++i) lines[i] += fmt::format(" {}", i * 7919);
  write_lines("text/mono.hi", lines);
  const Words options = wide_ + Words{"model.heads=8",
                                      "model.positions=512",
                                      "vocabulary.size=32000",
                                      "stage.a.batch_tokens=65536",
                                      "stage.a.stream_length=256",
                                      "stage.b.steps=1"};
  run("free", options);
  const Exit limited = run("limited", options + Words{"--memory-limit", "1GB"});
  EXPECT_THAT(limited.output, HasSubstr("32000 pieces"));
  EXPECT_LT(limited.peak_bytes, 1e9);
  EXPECT_THAT(losses("limited"), testing::Pointwise(testing::DoubleNear(1e-5), losses("free")));
}

TEST_F(Memory, TheSteadyStepTakesNoFreshPages) {
  const Words options = wide_ + Words{"stage.b.batch_tokens=1024", "stage.b.objectives=mlm",
                                      "stage.b.valid_every=1000", "stage.b.save_every=1000"};
  const Exit few = run("few", options + Words{"stage.b.steps=5"});
  const Exit many = run("many", options + Words{"stage.b.steps=25"});
  // One update's activations are 25,000 pages.
  EXPECT_LT(many.page_faults - few.page_faults, 10'000);
}

}  // namespace
}  // namespace tarjuma::tests
