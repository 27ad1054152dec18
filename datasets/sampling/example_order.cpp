#include "datasets/sampling/example_order.h"

#include <algorithm>

namespace tarjuma {
namespace {

constexpr int64_t kBlocksPerWindow = 4;
// The windows of up to kLanesCounted lanes cover at most this part of an epoch, so that epochs
// hardly overlap. A small corpus therefore has blocks of one example, and a perfect shuffle.
constexpr int64_t kRoundsPerEpoch = 64;
// More lanes do not shrink the blocks, or each rank would read more the more ranks there are.
constexpr int64_t kLanesCounted = 32;

}  // namespace

ExampleOrder::ExampleOrder(int64_t examples, int64_t lanes, int64_t largest_block, Key key)
    : examples_(examples),
      lanes_(lanes),
      block_(std::clamp<int64_t>(
          examples / (std::min(lanes, kLanesCounted) * kBlocksPerWindow * kRoundsPerEpoch), 1,
          largest_block)),
      blocks_per_window_(block_ > 1 ? kBlocksPerWindow : 1),
      key_(key) {}

ExampleOrder::Draw ExampleOrder::at(int64_t lane, int64_t drawn) const {
  const int64_t window_size = block_ * blocks_per_window_;
  const int64_t window = drawn / window_size * lanes_ + lane;
  const int64_t place = window * window_size +
                        permute(drawn % window_size, window_size, key_.with("window").with(window));

  const int64_t epoch = place / examples_;
  const Key epoch_key = key_.with("epoch").with(epoch);
  const int64_t blocks = examples_ / block_;
  int64_t example = place % examples_;
  if (example < blocks * block_) {
    example = permute(example / block_, blocks, epoch_key) * block_ + example % block_;
  }
  // The shift gives each epoch other blocks, and other examples in the remainder that comes last.
  return {epoch, (example + Random(epoch_key.with("shift")).below(examples_)) % examples_};
}

}  // namespace tarjuma
