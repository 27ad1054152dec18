// Runs once alone, and once under mpirun with --mpi.

#include "comm/communicator.h"

#include <ATen/ops/arange.h>
#include <gmock/gmock.h>

#include <array>

#include "comm/gradient_buckets.h"

namespace tarjuma {
namespace {

std::unique_ptr<Communicator> ranks;

int sum_of_rank_numbers() { return ranks->size() * (ranks->size() + 1) / 2; }

TEST(Communicator, SumsOnTheHost) {
  std::array<double, 2> values{ranks->rank() + 1.0, 0x1p50};
  ranks->sum(values);
  EXPECT_THAT(values, testing::ElementsAre(sum_of_rank_numbers(), 0x1p50 * ranks->size()));
}

TEST(Communicator, BroadcastsFromTheFirstRank) {
  EXPECT_EQ(ranks->broadcast(ranks->is_first() ? "नमस्ते" : "other"), "नमस्ते");
  EXPECT_EQ(ranks->broadcast(ranks->is_first() ? "" : "other"), "");
}

TEST(Communicator, GathersOnTheNode) {
  const std::vector<char> all =
      ranks->gather_on_node(std::array{'a', static_cast<char>(ranks->local_rank())});
  ASSERT_EQ(all.size(), 2 * ranks->local_size());
  EXPECT_EQ(all.back(), ranks->local_size() - 1);
}

TEST(GradientBuckets, SumEverythingOnceWhateverEachRankAnnounces) {
  const at::Tensor steps = at::arange(1003, at::kFloat);
  const at::Tensor gradients = steps.clone();
  GradientBuckets buckets(*ranks, gradients, 100);
  for (int update = 0; update < 2; ++update) {
    gradients.fill_(-1);
    // Rank 0 has no backward pass to announce, and the others' differ.
    int64_t done = 1003;
    const auto complete_from = [&](int64_t offset) {
      gradients.slice(0, offset, done).copy_(steps.slice(0, offset, done).mul(ranks->rank() + 1));
      done = offset;
    };
    for (int64_t offset = 950; ranks->rank() > 0 && offset > 0; offset -= 130 * ranks->rank()) {
      complete_from(offset);
      buckets.send_from(offset);
    }
    complete_from(0);
    buckets.finish();
    EXPECT_TRUE(gradients.equal(steps.mul(sum_of_rank_numbers())));
  }
}

}  // namespace
}  // namespace tarjuma

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  tarjuma::ranks = argc > 1 ? tarjuma::mpi_ranks() : tarjuma::single_process();
  const int status = RUN_ALL_TESTS();
  tarjuma::ranks.reset();
  return status;
}
