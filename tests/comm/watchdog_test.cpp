#include "comm/watchdog.h"

#include "support/progress.h"
#include "support/ticker.h"
#include "tests/helpers/devices.h"

namespace tarjuma::tests {
namespace {

class Watching : public FolderTest {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static void spin(double seconds) {
    for (const Stopwatch spun; spun.seconds() < seconds;) {
    }
  }
  // With a limit of half a second. All ranks use rank 0's folder.
  void watch(Communicator& ranks, const std::function<void()>& work) const {
    const JobBoard board(ranks.broadcast(path("")));
    if (ranks.is_first()) board.clear();
    {
      const Watchdog watchdog(ranks, board, 0.5);
      together(ranks, work);
    }
    together(ranks, [] {});
    EXPECT_FALSE(board.ending());
  }
};

TEST_F(Watching, ARankThatSpinsInAStageOrSleepsAnywhereIsNamed) {
  const auto stall = [&](int64_t step, void (*pass_time)(double)) {
    start_logging(/*quiet=*/false);
    enter_phase("training a", step);
    watch(*single_process(), [&] { pass_time(60); });
  };
  EXPECT_EXIT(stall(7, spin), testing::ExitedWithCode(75),
              "rank 0 on .* has made no progress .* at step 7, while training a");
  EXPECT_EXIT(stall(0, sleep_seconds), testing::ExitedWithCode(75), "no progress");
}

using WatchingAcrossRanks = Watching;

TEST_F(WatchingAcrossRanks, LongHealthyPhasesAreLeftAlone) {
  Communicator& ranks = test_ranks();
  enter_phase("learning the vocabulary");
  watch(ranks, [&] { spin(ranks.is_first() ? 2 : 0); });
  enter_phase("validating", 5);
  watch(ranks, [&] {
    for (int i = 0; i < 40 && ranks.rank() == ranks.size() - 1; ++i) {
      sleep_seconds(0.05);
      beat();
    }
  });
}

}  // namespace
}  // namespace tarjuma::tests
