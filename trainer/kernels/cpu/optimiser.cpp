#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "trainer/kernels/cpu/cpu_backend.h"
#include "trainer/kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "trainer/kernels/cpu/optimiser.cpp"
#include <hwy/foreach_target.h>

#include "trainer/kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tarjuma::cpu::HWY_NAMESPACE {

constexpr int64_t kBlock = int64_t{1} << 14;

int64_t blocks_in(const Tensor& flat) { return divide_up(flat.numel(), kBlock); }

double norm_of(const Tensor& flat) {
  std::vector<double> sums(blocks_in(flat));
  for_each_task(std::ssize(sums), [&](int64_t block) HWY_ATTR {
    const float* values = flat.data_ptr<float>() + block * kBlock;
    Floats squares = all(0);
    along(std::min(kBlock, flat.numel() - block * kBlock),
          [&](auto at) HWY_ATTR { squares = hn::MulAdd(at.get(values), at.get(values), squares); });
    sums[block] = sum_of(squares);
  });
  return std::sqrt(std::accumulate(sums.begin(), sums.end(), 0.0));
}

void apply_adam(const OptimiserStep& step, double gradient_scale) {
  const AdamRates rates = step.adam_rates();
  for_each_task(blocks_in(step.weights), [&](int64_t block) HWY_ATTR {
    const Floats scale = all(static_cast<float>(gradient_scale));
    const Floats first_rate = all(rates.first);
    const Floats second_rate = all(rates.second);
    const Floats step_size = all(rates.step_size);
    const Floats correction = all(rates.correction);
    const Floats epsilon = all(rates.epsilon);
    const Floats shrink = all(rates.shrink);
    const int64_t start = block * kBlock;
    float* weights = step.weights.data_ptr<float>() + start;
    float* gradients = step.gradients.data_ptr<float>() + start;
    float* firsts = step.first_moments.data_ptr<float>() + start;
    float* seconds = step.second_moments.data_ptr<float>() + start;
    along(std::min(kBlock, step.weights.numel() - start), [=](auto at) HWY_ATTR {
      const Floats gradient = at.get(gradients) * scale;
      const Floats first = hn::MulAdd(gradient - at.get(firsts), first_rate, at.get(firsts));
      const Floats second =
          hn::MulAdd(gradient * gradient - at.get(seconds), second_rate, at.get(seconds));
      const Floats direction = first / hn::MulAdd(hn::Sqrt(second), correction, epsilon);
      at.set(weights, hn::NegMulAdd(direction, step_size, at.get(weights) * shrink));
      at.set(firsts, first);
      at.set(seconds, second);
      at.set(gradients, all(0));
    });
  });
}

void apply_sgd(const OptimiserStep& step, double gradient_scale) {
  const auto step_size = static_cast<float>(step.learning_rate * gradient_scale);
  for_each_task(blocks_in(step.weights), [&](int64_t block) HWY_ATTR {
    const int64_t start = block * kBlock;
    float* weights = step.weights.data_ptr<float>() + start;
    float* gradients = step.gradients.data_ptr<float>() + start;
    along(std::min(kBlock, step.weights.numel() - start), [=](auto at) HWY_ATTR {
      at.set(weights, hn::NegMulAdd(at.get(gradients), all(step_size), at.get(weights)));
      at.set(gradients, all(0));
    });
  });
}

}  // namespace tarjuma::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarjuma::cpu {

HWY_EXPORT(norm_of);
HWY_EXPORT(apply_adam);
HWY_EXPORT(apply_sgd);

namespace {

Tensor clip_and_apply(const OptimiserStep& step, void (*apply)(const OptimiserStep&, double)) {
  const double predictions = std::max(step.predictions.item<double>(), 1.0);
  const double norm = HWY_DYNAMIC_DISPATCH(norm_of)(step.gradients) / predictions;
  if (std::isfinite(norm)) {
    const double clipping = step.clip > 0 && norm > step.clip ? step.clip / norm : 1;
    apply(step, clipping / predictions);
  } else {
    step.gradients.zero_();
  }
  return step.weights.new_full({}, norm);
}

}  // namespace

Tensor CpuBackend::norm(const Tensor& flat) const {
  return flat.new_full({}, HWY_DYNAMIC_DISPATCH(norm_of)(flat));
}

Tensor CpuBackend::adam(const OptimiserStep& step) const {
  return clip_and_apply(step, HWY_DYNAMIC_POINTER(apply_adam));
}

Tensor CpuBackend::sgd(const OptimiserStep& step) const {
  return clip_and_apply(step, HWY_DYNAMIC_POINTER(apply_sgd));
}

}  // namespace tarjuma::cpu
#endif
