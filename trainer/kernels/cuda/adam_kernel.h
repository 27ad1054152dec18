#pragma once

#include "trainer/kernels/adam_rates.h"
#include "trainer/kernels/cuda/packs.h"

namespace tarjuma::gpu {

// A thread takes four parameters, and clears their gradients.
struct Adam {
  static constexpr int kLanes = 1;
  static constexpr int kEach = 4;
  int64_t length;
  float *weights, *gradients, *firsts, *seconds;
  const float *norm, *divisor;
  AdamRates rates;

  int64_t tasks() const { return (length + kEach - 1) / kEach; }
  template <typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& /*group*/) const {
    if ((task + 1) * kEach <= length) {
      update<Pack<float, kEach>>(task * kEach);
    } else {
      for (int64_t at = task * kEach; at < length; ++at) update<Pack<float, 1>>(at);
    }
  }

 private:
  template <typename Pack>
  TARJUMA_KERNEL void update(int64_t at) const {
    if (std::isfinite(*norm)) {
      const Pack weight = Pack::load(weights + at);
      const Pack gradient = Pack::load(gradients + at) * (1 / *divisor);
      Pack first = Pack::load(firsts + at);
      Pack second = Pack::load(seconds + at);
      first += (gradient - first) * rates.first;
      second += (gradient * gradient - second) * rates.second;
      const Pack direction = Pack::of([&](int i) {
        return first[i] * reciprocal(std::sqrt(second[i]) * rates.correction + rates.epsilon);
      });
      (weight * rates.shrink - direction * rates.step_size).store(weights + at);
      first.store(firsts + at);
      second.store(seconds + at);
    }
    Pack().store(gradients + at);
  }
};

}  // namespace tarjuma::gpu
