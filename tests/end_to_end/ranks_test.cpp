#include <csignal>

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

size_t occurrences(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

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
  Process job(program() + run_arguments("broken", options));
  job.wait_for_output("step 3 ");
  job.send(SIGUSR1);
  EXPECT_EQ(job.wait().code, 75);
  EXPECT_THAT(run("broken", options).output, HasSubstr("resuming after step"));
  EXPECT_EQ(weights("broken/model"), weights("unbroken/model"));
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
  EXPECT_THAT(exit.output, HasSubstr("rank 1: each rank needs"));
}

}  // namespace
}  // namespace tarjuma::tests
