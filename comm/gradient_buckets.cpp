#include "comm/gradient_buckets.h"

#include <algorithm>
#include <utility>

namespace tarjuma {

GradientBuckets::GradientBuckets(Communicator& communicator, at::Tensor gradients,
                                 int64_t bucket_length)
    : communicator_(communicator),
      gradients_(std::move(gradients)),
      bucket_length_(bucket_length),
      unsent_(gradients_.numel()) {}

void GradientBuckets::send_from(int64_t offset) {
  while (unsent_ > 0) {
    const int64_t begin = std::max<int64_t>(unsent_ - bucket_length_, 0);
    if (begin < offset) break;
    communicator_.start_sum(gradients_.slice(0, begin, unsent_));
    unsent_ = begin;
  }
  communicator_.poll();
}

void GradientBuckets::finish() {
  send_from(0);
  communicator_.finish_sums();
  restart();
}

}  // namespace tarjuma
