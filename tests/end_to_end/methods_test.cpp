#include "datasets/text/text_lines.h"
#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

class Methods : public ProgramTest {
 protected:
  Words modern_{"model.type=transformer",   "stage.a.objectives=mt",  "stage.b.objectives=mt",
                "stage.a.optimiser=muon",   "stage.b.optimiser=muon", "stage.b.bpe_dropout=0.1",
                "stage.b.word_dropout=0.1", "stage.b.average=5",      "stage.a.valid_every=100",
                "stage.b.valid_every=100"};
};

TEST_F(Methods, MuonAndTheDropoutsDoNotDependOnRanksOrThreadsAndResumeBitForBit) {
  const Words options = modern_ + Words{"stage.a.steps=6", "stage.b.steps=6"};
  run("one", options + Words{"--threads", "1"});
  run("broken", options + Words{"stage.b.steps=3", "--threads", "2"});
  run("broken", options + Words{"--threads", "2"});
  EXPECT_EQ(weights("broken/model"), weights("one/model"));
  run("three", options + Words{"--ranks", "3"});
  EXPECT_THAT(losses("three"), testing::Pointwise(testing::DoubleNear(1e-3), losses("one")));
}

TEST_F(Methods, ARoundOfBackTranslationIsSharedResumedAndTrainedOn) {
  write_lines("text/mono.hi", made_up_lines(4200, 1, 2));
  const Words options =
      modern_ + Words{"stage.a.steps=150", "stage.b.synthetic_lines=4100", "vocabulary.size=350"};
  EXPECT_THAT(run("unbroken", options).output, HasSubstr("from 4100 lines"));
  const Json mix = Json::parse(read_file(path("unbroken/mix.json")))["b"].back();
  EXPECT_EQ(mix["corpus"], "hi (synthetic)");
  EXPECT_EQ(mix["language"], "mr-hi");
  EXPECT_NEAR(mix["drawn"], mix["asked"], 0.1);

  // As if it had been killed with one shard to go.
  run("broken", options + Words{"stage.b.steps=1"});
  fs::remove_all(path("broken/checkpoints/2-b-00000001"));
  fs::remove(path("broken/synthetic/b/hi.mr/000001.h5"));
  const auto written = fs::last_write_time(path("broken/synthetic/b/hi.mr/000000.h5"));
  run("broken", options + Words{"stage.b.steps=12"});
  run("broken", options);
  EXPECT_EQ(fs::last_write_time(path("broken/synthetic/b/hi.mr/000000.h5")), written);
  EXPECT_EQ(weights("broken/model"), weights("unbroken/model"));
  EXPECT_THAT(run("two", options + Words{"--ranks", "2"}).output, HasSubstr("from 4100 lines"));
}

TEST_F(Methods, ARoundThatCannotWorkIsRefusedBeforeTraining) {
  EXPECT_THAT(try_run("out", {"stage.b.synthetic_lines=10"}).output,
              HasSubstr("needs a stage before it that learns hi-mr"));
  EXPECT_THAT(
      try_run("out", modern_ + Words{"stage.b.synthetic_lines=10", "stage.b.directions=hi-mr"})
          .output,
      HasSubstr("needs monolingual text in a language that the stage translates into"));
  EXPECT_FALSE(fs::exists(path("out/checkpoints")));
}

TEST_F(Methods, MbrChoosesAmongTheCandidates) {
  run("out", modern_ + Words{"test.mbr=5"});
  const Words command =
      program() + Words{"translate", path("out"), path("text/test.hi"), "--from", "hi"};
  for (const Words& search : {Words{}, Words{"--sample", "0.7"}}) {
    const std::string candidates = must_run(command + search + Words{"--nbest", "5"});
    Lines chosen = split_lines(must_run(command + search + Words{"--mbr", "5"}));
    std::erase_if(chosen, [](const std::string& line) { return line.starts_with("warning: "); });
    ASSERT_EQ(chosen.size(), 10);
    for (const std::string& line : chosen) EXPECT_THAT(candidates, HasSubstr('\t' + line + '\n'));
    EXPECT_TRUE(!search.empty() || chosen == read_lines(path("out/translations/hi-mr.hi-mr.txt")));
  }
}

}  // namespace
}  // namespace tarjuma::tests
