#include <csignal>
#include <thread>

#include "launch/ranks.h"
#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

class Ranks : public ProgramTest {
 protected:
  std::vector<double> perplexities(const std::string& out) const {
    std::vector<double> values;
    for (const Json& line : metrics(out, "valid")) values.push_back(line["perplexity"]);
    return values;
  }
};

TEST_F(Ranks, OneTwoAndThreeGiveTheSameLossesWithDropoutOn) {
  run("one");
  ASSERT_EQ(losses("one").size(), 60);
  ASSERT_EQ(Process(mpirun(2) + program() + run_arguments("two")).wait().code, 0);
  EXPECT_THAT(run("three", {"--ranks", "3"}).output, HasSubstr("3 ranks"));
  for (const char* out : {"two", "three"}) {
    EXPECT_THAT(losses(out), Pointwise(DoubleNear(1e-4), losses("one")));
    EXPECT_THAT(perplexities(out), Pointwise(DoubleNear(0.05), perplexities("one")));
  }
  run("undropped", {"model.dropout=0"});
  EXPECT_THAT(losses("undropped"), Not(Pointwise(DoubleNear(1e-2), losses("one"))));
}

TEST_F(Ranks, MayOwnNoLane) {
  const Words two_lanes{"stage.a.batch_tokens=64", "stage.b.batch_sentences=1"};
  run("one", two_lanes);
  EXPECT_THAT(run("three", two_lanes + Words{"--ranks", "3"}).output,
              HasSubstr("only 2 of the 3 ranks"));
  EXPECT_THAT(losses("three"), Pointwise(DoubleNear(1e-4), losses("one")));
}

TEST_F(Ranks, ARunGoesOnWithAnotherNumber) {
  run("unbroken");
  run("broken", {"--ranks", "2", "stage.b.steps=7"});
  run("broken", {"--ranks", "3", "stage.b.steps=19"});
  run("broken");
  EXPECT_THAT(losses("broken"), Pointwise(DoubleNear(1e-4), losses("unbroken")));
}

TEST_F(Ranks, StopTogetherOnASignalAndResumeBitForBit) {
  const Words options{"--ranks", "2", "stage.a.steps=999", "stage.a.save_every=1000",
                      "stage.a.valid_every=1000"};
  run("unbroken", options);
  for (const int signal : {SIGUSR1, SIGINT, SIGTERM}) {
    Process job(program() + run_arguments("broken", options));
    job.wait_for_output("tokens/s");
    job.send(signal);
    const Exit exit = job.wait();
    EXPECT_EQ(exit.code, 75);
    EXPECT_THAT(exit.output, HasSubstr("stopped and saved"));
  }
  EXPECT_THAT(run("broken", options).output, HasSubstr("resuming after step"));
  EXPECT_EQ(weights("broken/model"), weights("unbroken/model"));
}

TEST_F(Ranks, GradientsInBf16ChangeLittle) {
  run("fp32", {"--ranks", "2"});
  run("bf16", {"--ranks", "2", "--gradients", "bf16"});
  EXPECT_NE(losses("bf16"), losses("fp32"));
  EXPECT_THAT(losses("bf16"), Pointwise(DoubleNear(5e-3), losses("fp32")));
  for (const Json& line : metrics("bf16"))
    EXPECT_THAT((std::vector<double>{line["compute"], line["rank_wait"]}),
                testing::Each(testing::Gt(0)));
}

TEST_F(Ranks, ThatSeeAnotherRecipeOrFolderAreRefused) {
  const auto beside = [&](const Words& second) {
    return Process(mpirun(1) + program() + run_arguments("out") + Words{":", "-np", "1"} +
                   program() + second)
        .wait();
  };
  const Exit recipe = beside(run_arguments("out", {"seed=2"}));
  EXPECT_EQ(recipe.code, 2);
  EXPECT_EQ(occurrences(recipe.output, "sees another recipe than rank 0"), 1);
  EXPECT_THAT(beside(run_arguments("elsewhere")).output,
              HasSubstr("does not see rank 0's run folder"));
}

TEST_F(Ranks, CopiesThatMpiCannotJoinAreRefused) {
  for (const Words& variables :
       {Words{"SLURM_STEP_NUM_TASKS=2"}, Words{"PMI_SIZE=2", "PMI_RANK=0"}}) {
    const Exit exit = Process(Words{"env"} + variables + program() + run_arguments("out")).wait();
    EXPECT_EQ(exit.code, 2);
    EXPECT_THAT(exit.output, HasSubstr("Use srun --mpi=pmix"));
    EXPECT_FALSE(fs::exists(path("out")));
  }
  must_run(Words{"env", "SLURM_STEP_NUM_TASKS=2"} + program() +
           run_arguments("out", {"--ranks", "1"}));
}

TEST_F(Ranks, TheDoctorChecksThemAndSaysWhatToFix) {
  const std::string threads = std::to_string(std::thread::hardware_concurrency());
  const Exit crowded = tarjuma(
      {"doctor", "--ranks", "2", "--threads", threads, "--device", "cpu", "--out", path("new")});
  EXPECT_EQ(crowded.code, 1);
  EXPECT_THAT(crowded.output, AllOf(HasSubstr("ok   launcher    mpirun"), HasSubstr("FIX  ranks"),
                                    HasSubstr("Start fewer ranks"), HasSubstr("52 MB in"),
                                    Not(HasSubstr("sums are wrong")), HasSubstr("free, writes")));
  EXPECT_THAT(tarjuma({"doctor", "--out", "/proc/none"}).output,
              AllOf(HasSubstr("FIX  folder"), HasSubstr("Choose another --out")));
}

TEST_F(Ranks, ThreadsDoNotChangeTheResult) {
  run("one", {"--threads", "1"});
  run("three", {"--threads", "3"});
  EXPECT_THAT(losses("three"), Pointwise(DoubleNear(1e-5), losses("one")));
}

TEST_F(Ranks, MpirunsBindingLeavesNoCoreIdle) {
  const auto layout = [](const Exit& exit) {
    const size_t start = exit.output.find("training with");
    return exit.output.substr(start, exit.output.find('\n', start) - start);
  };
  const Words bound = mpirun(1) + Words{"--bind-to", "core"} + program() + run_arguments("bound");
  EXPECT_EQ(layout(Process(bound).wait()), layout(run("free")));
}

TEST_F(Ranks, AnErrorEndsAllWithOneMessage) {
  const Exit on_all = try_run("out", {"--ranks", "3", "model.widht=8"});
  EXPECT_EQ(on_all.code, 2);
  EXPECT_EQ(occurrences(on_all.output, "Did you mean width?"), 1);

  write("text/train.mr", "एक\n");
  const Exit on_first = try_run("out", {"--ranks", "3"});
  EXPECT_EQ(on_first.code, 2);
  EXPECT_EQ(occurrences(on_first.output, "train.mr has 1."), 1);
}

TEST_F(Ranks, AnErrorOnAnotherRankEndsTheJobToo) {
  const Words starved{":", "-np", "1"};
  const Words command = Words{mpirun_path(), "--allow-run-as-root", "--oversubscribe", "-np", "1"} +
                        program() + run_arguments("out") + starved + program() +
                        run_arguments("out", {"--memory-limit", "1MB"});
  const Exit exit = Process(command).wait();
  EXPECT_EQ(exit.code, 2);
  EXPECT_THAT(exit.output, testing::ContainsRegex("rank 1 on .*: each rank needs"));
}

}  // namespace
}  // namespace tarjuma::tests
