#include "comm/gradient_buckets.h"

#include <algorithm>
#include <utility>

namespace tarjuma {

GradientBuckets::GradientBuckets(Communicator& communicator, at::Tensor gradients,
                                 at::ScalarType sent_as, int64_t bucket_length)
    : communicator_(communicator),
      gradients_(std::move(gradients)),
      sent_(communicator.size() > 1 ? gradients_.to(sent_as) : gradients_),
      bucket_length_(bucket_length),
      unsent_(gradients_.numel()) {}

void GradientBuckets::send_from(int64_t offset) {
  while (unsent_ > 0) {
    const int64_t begin = std::max<int64_t>(unsent_ - bucket_length_, 0);
    if (begin < offset) break;
    const at::Tensor bucket = sent_.slice(0, begin, unsent_);
    if (!sent_.is_same(gradients_)) bucket.copy_(gradients_.slice(0, begin, unsent_));
    communicator_.start_sum(bucket);
    unsent_ = begin;
  }
  communicator_.poll();
}

void GradientBuckets::finish() {
  send_from(0);
  communicator_.finish_sums();
  if (!sent_.is_same(gradients_)) gradients_.copy_(sent_);
  restart();
}

}  // namespace tarjuma
