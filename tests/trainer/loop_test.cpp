#include "tests/helpers/fixtures.h"
#include "trainer/loop/memory.h"
#include "trainer/loop/schedule.h"
#include "trainer/loop/state.h"

namespace tarjuma::tests {
namespace {

TEST(Schedules, Constant) {
  EXPECT_DOUBLE_EQ(learning_rate_at({}, 1, 0), 1e-4);
  EXPECT_DOUBLE_EQ(learning_rate_at({}, 1000, 0.999), 1e-4);
  EXPECT_DOUBLE_EQ(learning_rate_at({.learning_rate = 1, .warmup = 10}, 3, 0), 0.3);
}

TEST(Schedules, InverseSquareRoot) {
  const ScheduleOptions schedule{Schedule::inverse_sqrt, 2, 100};
  EXPECT_DOUBLE_EQ(learning_rate_at(schedule, 25, 0), 0.5);
  EXPECT_DOUBLE_EQ(learning_rate_at(schedule, 100, 0), 2);
  EXPECT_DOUBLE_EQ(learning_rate_at(schedule, 400, 0), 1);
}

TEST(Schedules, WarmUpAndDecay) {
  const ScheduleOptions schedule{Schedule::warmup_decay, 2, 100, 0.5};
  EXPECT_DOUBLE_EQ(learning_rate_at(schedule, 50, 0.05), 1);
  EXPECT_DOUBLE_EQ(learning_rate_at(schedule, 500, 0.5), 2);
  EXPECT_DOUBLE_EQ(learning_rate_at(schedule, 750, 0.75), 1);
  EXPECT_DOUBLE_EQ(learning_rate_at(schedule, 1000, 1), 0);
}

TEST(MicroBatch, IsWhatSpeedNeedsUnlessLessFits) {
  const ModelSize paper{13'100'000, 28'672, 32'000};
  DeviceTraits device{
      .backend = &Backend::cpu(), .fast_micro_batch = 2048, .memory_overhead = 200'000'000};
  const auto choose = [&](int64_t limit) {
    device.memory_limit = limit;
    return choose_micro_batch(paper, device, 256);
  };
  EXPECT_EQ(choose(100'000'000'000), 2048);
  EXPECT_EQ(choose(600'000'000), 860);
  EXPECT_THAT(refusal_of([&] { choose(500'000'000); }),
              HasSubstr("needs 513 MB of memory for this model, and has 500 MB"));
}

TEST(StageResult, IsTheBestValidatedOrElseTheLast) {
  EXPECT_EQ((StageState{.step = 9}).result_step(), 9);
  EXPECT_EQ((StageState{.step = 9, .best_perplexity = 5, .best_step = 4}).result_step(), 4);
  EXPECT_EQ(
      (StageState{.step = 9, .perplexity = 6, .best_perplexity = 5, .best_step = 4}).result_step(),
      4);
  EXPECT_EQ(
      (StageState{.step = 9, .perplexity = 4, .best_perplexity = 5, .best_step = 4}).result_step(),
      9);
}

}  // namespace
}  // namespace tarjuma::tests
