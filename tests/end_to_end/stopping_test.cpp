#include <csignal>
#include <ctime>

#include "comm/job_board.h"
#include "support/random.h"
#include "support/ticker.h"
#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

class Stopping : public ProgramTest {
 protected:
  void lengthen(const std::string& name, int times) const {
    const std::string text = read_file(path(name));
    std::string longer;
    for (int i = 0; i < times; ++i) longer += text;
    write(name, longer);
  }
  Json state_of(const std::string& out) const {
    return Json::parse(read_file(path(out) / "checkpoints/last/state.json"))["state"];
  }

  Words endless_{"stage.a.steps=100000000", "log_every=100"};
};

TEST_F(Stopping, TheStopCommandEndsAJobAndStatusFollowsIt) {
  Process job(program() + run_arguments("out", endless_ + Words{"--ranks", "2"}));
  job.wait_for_output("step 200 ");
  EXPECT_THAT(tarjuma({"status", path("out")}).output,
              AllOf(HasSubstr("running on 2 ranks"), HasSubstr("stage a: step"),
                    HasSubstr("mlm hi: perplexity")));
  EXPECT_EQ(tarjuma({"stop", path("out")}).code, 0);
  EXPECT_THAT(tarjuma({"status", path("out")}).output,
              HasSubstr("not running: stopped on request"));
  EXPECT_EQ(job.wait().code, 75);
  EXPECT_THAT(tarjuma({"stop", path("out")}).output, HasSubstr("no job is running"));

  run("out", {fmt::format("stage.a.steps={}", state_of("out")["step"].get<int>() + 1)});
  EXPECT_THAT(tarjuma({"status", path("out")}).output,
              AllOf(testing::StartsWith("finished"), HasSubstr("100% done"),
                    HasSubstr("copying the source")));
}

TEST_F(Stopping, ComesAheadOfSlurmsTimeLimit) {
  const Exit exit =
      Process(Words{"env", fmt::format("SLURM_JOB_END_TIME={}", std::time(nullptr) + 4)} +
              program() + run_arguments("out", endless_))
          .wait();
  EXPECT_EQ(exit.code, 75);
  EXPECT_THAT(exit.output, HasSubstr("time limit is near"));
}

TEST_F(Stopping, PreparationGoesOnWithOtherRanksToTheSameShards) {
  lengthen("text/mono.hi", 30'000);
  const auto prepare_in = [&](const std::string& out, const std::string& ranks) {
    return program() + Words{"prepare",   path("recipe.toml"),
                             "--out",     path(out),
                             "--ranks",   ranks,
                             "--threads", "1",
                             "--set",     "vocabulary.sample_bytes=100000"};
  };
  must_run(prepare_in("unbroken", "1"));
  Process job(prepare_in("broken", "1"));
  wait_until("some encoded text", [&] { return fs::exists(path("broken/.data.work/3")); });
  job.send(SIGTERM);
  ASSERT_EQ(job.wait().code, 75);
  flip_byte(path("broken/.data.work/1"), 100);
  fs::resize_file(path("broken/.data.work/2"), 0);
  EXPECT_THAT(must_run(prepare_in("broken", "3")), HasSubstr("going on with"));
  EXPECT_EQ(read_file(path("broken/data/manifest.json")),
            read_file(path("unbroken/data/manifest.json")));
  EXPECT_FALSE(fs::exists(path("broken/.data.work")));
}

TEST_F(Stopping, InValidationAndInTestingLosesNothing) {
  for (const char* name : {"valid.hi", "valid.mr", "test.hi", "test.mr"})
    lengthen(std::string("text/") + name, 100);
  const Words options{"--ranks", "2", "stage.a.valid_every=30", "stage.b.valid_every=20"};
  run("unbroken", options);
  for (const char* moment : {"b  67%  step 20 ", "translating hi-mr mr-hi"}) {
    Process job(program() + run_arguments("broken", options));
    job.wait_for_output(moment);
    job.send(SIGUSR1);
    ASSERT_EQ(job.wait().code, 75);
    EXPECT_EQ(state_of("broken")["awaits_validation"], moment[0] == 'b');
  }
  EXPECT_EQ(occurrences(run("broken", options).output, "translating"), 1);
  EXPECT_EQ(metrics("broken", "valid"), metrics("unbroken", "valid"));
  EXPECT_EQ(read_file(path("broken/scores.json")), read_file(path("unbroken/scores.json")));
}

TEST_F(Stopping, KillsAtRandomMomentsLoseNoRun) {
  const Words options{"stage.a.save_every=1", "stage.b.save_every=1", "--threads", "1"};
  run("unbroken", options);
  Random random(Key(1));
  for (int kill = 0; kill < 8; ++kill) {
    Process job(program() + run_arguments("broken", options));
    job.wait_for_output("data");
    sleep_seconds(0.3 * random.uniform());
    job.send(SIGKILL);
    EXPECT_THAT(job.wait().code, testing::AnyOf(0, 128 + SIGKILL));
  }
  run("broken", options);
  EXPECT_EQ(weights("broken/model"), weights("unbroken/model"));
  EXPECT_EQ(losses("broken"), losses("unbroken"));
}

// As on a shared file system whose locks do not cross hosts.
TEST_F(Stopping, APulseFromAnotherHostHoldsTheFolderOnlyWhileItLives) {
  fs::create_directory(path("out"));
  const JobBoard board(path("out"));
  board.clear();
  Pulse pulse{.job = "other", .host = "elsewhere"};
  std::jthread other = start_ticking(0.1, [&] {
    ++pulse.count;
    board.post(pulse);
  });
  EXPECT_THAT(try_run("out").output, HasSubstr("another job is using this folder"));
  other = {};
  EXPECT_EQ(try_run("out").code, 0);
}

TEST_F(Stopping, AFullDiskGivesOneErrorAndKeepsTheCheckpoints) {
  if (!Host::can_be_made()) GTEST_SKIP() << "this user cannot make namespaces";
  run("unbroken", {"--ranks", "2"});
  const Host host("full");
  fs::create_directory(path("disk"));
  const Words command = host.enter() + program() + run_arguments("disk/out", {"--ranks", "2"});
  must_run(host.enter() + Words{"mount", "-t", "tmpfs", "none", path("disk")});
  // Full while it prepares, and then while it saves.
  for (const char* size : {"1m", "4m"}) {
    must_run(host.enter() +
             Words{"mount", "-o", std::string("remount,size=") + size, path("disk")});
    const Exit exit = Process(command).wait();
    EXPECT_EQ(exit.code, 1);
    EXPECT_EQ(occurrences(exit.output, "error: "), 1) << exit.output;
    EXPECT_THAT(exit.output,
                testing::AnyOf(HasSubstr("No space left on device"), HasSubstr("disk full")));
  }
  must_run(host.enter() + Words{"mount", "-o", "remount,size=100m", path("disk")});
  EXPECT_THAT(must_run(command), HasSubstr("resuming after step"));
  must_run(host.enter() + Words{"diff", "-r", path("disk/out/model"), path("unbroken/model")});
}

TEST_F(Stopping, AShardDamagedInMidRunGivesOneError) {
  Process job(program() + run_arguments("out", {"--ranks", "2", "stage.a.steps=500"}));
  job.wait_for_output("tokens/s");
  const fs::path shard = path("out/data/train/hi-mr/000000.h5");
  write_file(shard, read_file(shard).substr(0, 3000));
  const Exit exit = job.wait();
  EXPECT_EQ(exit.code, 2);
  EXPECT_EQ(occurrences(exit.output, "000000.h5: is damaged"), 1) << exit.output;
}

}  // namespace
}  // namespace tarjuma::tests
