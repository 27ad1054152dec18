#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "comm/communicator.h"

namespace tarjuma {

// Sums a flat gradient buffer over the ranks, from its end, as the backward pass completes it.
//
// The buckets are fixed ranges, sent in a fixed order. Ranks therefore agree even if one had no
// examples, or if an objective left some parameters untouched.
class GradientBuckets {
 public:
  static constexpr int64_t kDefaultLength = int64_t{1} << 20;

  // Between ranks, they travel and are added as `sent_as`.
  GradientBuckets(Communicator& communicator, at::Tensor gradients,
                  at::ScalarType sent_as = at::kFloat, int64_t bucket_length = kDefaultLength);

  // The gradients from `offset` to the end are final for this update.
  void send_from(int64_t offset);
  // Sends the rest, waits for all sums, and is then ready for the next update.
  void finish();
  void restart() { unsent_ = gradients_.numel(); }
  // True once any of this update's gradients have gone to another rank.
  bool have_left() const { return communicator_.size() > 1 && unsent_ < gradients_.numel(); }

 private:
  Communicator& communicator_;
  at::Tensor gradients_;
  at::Tensor sent_;  // The gradients themselves, or a rounded copy.
  int64_t bucket_length_;
  int64_t unsent_;
};

}  // namespace tarjuma
