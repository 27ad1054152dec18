// Suites named ...AcrossRanks run alone, and again under mpirun.

#include "comm/communicator.h"

#include <ATen/ops/arange.h>

#include <array>
#include <atomic>
#include <thread>

#include "comm/device_watchdog.h"
#include "comm/gradient_buckets.h"
#include "tests/helpers/devices.h"
#include "trainer/devices/gpus.h"
#include "trainer/loop/agreement.h"

namespace tarjuma::tests {
namespace {

class SumsAcrossRanks : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if constexpr (kHasCuda) {
      // Even for one rank, which training would not give to NCCL.
      if (!IsSkipped() && test_device().traits.place.is_cuda()) nccl_ = nccl_ranks(test_ranks());
    }
  }
  Communicator& ranks() const { return nccl_ ? *nccl_ : test_ranks(); }
  int sum_of_rank_numbers() const { return ranks().size() * (ranks().size() + 1) / 2; }

 private:
  std::unique_ptr<Communicator> nccl_;
};
INSTANTIATE_TEST_SUITE_P(On, SumsAcrossRanks, testing::Values("CpuBaseline", "CudaFp32"),
                         [](const auto& test) { return test.param; });

TEST_P(SumsAcrossRanks, ControlMessages) {
  std::array<double, 2> values{ranks().rank() + 1.0, 0x1p50};
  ranks().sum(values);
  EXPECT_THAT(values, ElementsAre(sum_of_rank_numbers(), 0x1p50 * ranks().size()));

  EXPECT_EQ(ranks().broadcast(ranks().is_first() ? "नमस्ते" : "other"), "नमस्ते");
  EXPECT_EQ(ranks().broadcast(ranks().is_first() ? "" : "other"), "");

  const std::vector<std::string> texts = ranks().gather(std::string(ranks().rank(), 'x'));
  ASSERT_EQ(texts.size(), ranks().size());
  EXPECT_EQ(texts.back(), std::string(ranks().size() - 1, 'x'));

  const std::vector<char> all =
      ranks().gather_on_node(std::array{'a', static_cast<char>(ranks().local_rank())});
  ASSERT_EQ(all.size(), 2 * ranks().local_size());
  EXPECT_EQ(all.back(), ranks().local_size() - 1);
}

TEST_P(SumsAcrossRanks, BucketsSumEverythingOnceWhateverEachRankAnnounces) {
  const at::Tensor steps = at::arange(1003, at::kFloat).to(test_device().traits.place);
  const at::Tensor gradients = steps.clone();
  GradientBuckets buckets(ranks(), gradients, at::kFloat, 100);
  const int64_t rank = ranks().rank();
  for (int update = 0; update < 2; ++update) {
    gradients.fill_(-1);
    int64_t done = 1003;
    const auto complete_from = [&](int64_t offset) {
      gradients.slice(0, offset, done).copy_(steps.slice(0, offset, done).mul(rank + 1));
      done = offset;
    };
    // Rank 0 has no backward pass to announce, and the others' differ.
    for (int64_t offset = 950; rank > 0 && offset > 0; offset -= 130 * rank) {
      complete_from(offset);
      buckets.send_from(offset);
    }
    EXPECT_EQ(buckets.have_left(), rank > 0);
    complete_from(0);
    buckets.finish();
    EXPECT_TRUE(gradients.equal(steps.mul(sum_of_rank_numbers())));
  }
}

TEST_P(SumsAcrossRanks, BucketsCanTravelInBf16) {
  const at::Tensor steps = at::arange(1003, at::kFloat).to(test_device().traits.place);
  const at::Tensor gradients = steps.mul(ranks().rank() + 1);
  GradientBuckets(ranks(), gradients, at::kBFloat16, 100).finish();
  EXPECT_TRUE(gradients.allclose(steps.mul(sum_of_rank_numbers()), 0.02));
  EXPECT_EQ(gradients.equal(steps.mul(sum_of_rank_numbers())), ranks().size() == 1);
}

TEST_P(SumsAcrossRanks, WeightsMayDifferByRoundingAndNoMore) {
  const at::Tensor weights = at::arange(6400, at::kFloat).sin().to(test_device().traits.place);
  const bool is_last = ranks().rank() == ranks().size() - 1;
  if (is_last) weights.mul_(1 + 1e-6);
  EXPECT_NO_THROW(check_weights_agree(ranks(), weights));
  if (ranks().size() == 1) return;
  if (is_last) weights[777] += 0.1;
  EXPECT_THAT([&] { check_weights_agree(ranks(), weights); },
              testing::ThrowsMessage<ResumableError>(
                  HasSubstr(fmt::format("weights of rank {} on", ranks().size() - 1))));
}

// The message with which the watchdog gives up, once it has aborted the library.
std::string failure_of(const std::string& error, bool is_done, double deadline) {
  std::atomic<bool> aborted = false;
  DeviceWatchdog watchdog({[&] { return error; }, [&] { aborted = true; }}, deadline);
  try {
    watchdog.watch([&] { return is_done; });
    for (const Stopwatch waited;
         !aborted && waited.seconds() < (is_done && error.empty() ? 0.3 : 60);) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    watchdog.guard([] {});
  } catch (const Error& failure) {
    return aborted ? failure.what() : "not aborted";
  }
  return "none";
}

TEST(Watchdogs, AbortOnAnErrorOrADeadlineAndOnlyThen) {
  EXPECT_EQ(failure_of("", true, 0.05), "none");
  EXPECT_THAT(failure_of("", false, 0.05), HasSubstr("did not arrive"));
  EXPECT_THAT(failure_of("the link is down", false, 600), HasSubstr("the link is down"));
}

}  // namespace
}  // namespace tarjuma::tests
