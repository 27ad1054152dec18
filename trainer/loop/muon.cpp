#include "trainer/loop/muon.h"

#include <ATen/ops/_foreach_add.h>
#include <ATen/ops/_foreach_zero.h>
#include <ATen/ops/stack.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "trainer/kernels/aside.h"
#include "trainer/kernels/backend.h"

namespace tarjuma {

// Newton-Schulz steps, X = p(X X') X, taken on the Gram matrix. All its polynomials commute, so
// every product but the last is small and symmetric.
Tensor orthogonalise(const Tensor& matrices) {
  constexpr int kSteps = 3;
  constexpr double kConstant = 3.4445;
  constexpr double kLinear = -4.7750;
  constexpr double kSquare = 2.0315;
  const Backend& backend = Backend::current();
  const auto times = [&](const Tensor& a, const Tensor& b) {
    return backend.multiply_each(a, b, Backend::Product::symmetric);
  };
  const bool is_tall = matrices.size(1) > matrices.size(2);
  Tensor gram = is_tall ? times(matrices.mT(), matrices) : times(matrices, matrices.mT());
  // A closer bound on the largest singular value than the matrix's own norm, which saves a step.
  constexpr double kLeastBound = 1e-16;  // Well above where the squares in a norm underflow.
  const Tensor bound =
      gram.norm(2, {2}, /*keepdim=*/true).norm(2, {1}, true).clamp_min(kLeastBound);
  gram.div_(bound);
  Tensor whole;
  for (int step = 1; step <= kSteps; ++step) {
    const Tensor factor = times(gram, gram).mul_(kSquare).add_(gram, kLinear);
    factor.diagonal(0, 1, 2).add_(kConstant);
    whole = step == 1 ? factor : times(whole, factor);
    if (step < kSteps) gram = times(times(gram, factor), factor);
  }
  whole.mul_(bound.rsqrt());
  return is_tall ? backend.multiply_each(matrices, whole, Backend::Product::general)
                 : backend.multiply_each(whole, matrices, Backend::Product::general);
}

Muon::Muon(const Parameters& parameters, Device& device, Communicator* ranks)
    : ranks_(ranks),
      share_(ranks != nullptr ? RankShare{ranks->rank(), ranks->size()} : RankShare()),
      divisor_(parameters.values().new_zeros({})),
      find_steps_(device, [this] {
        for (const Group& group : groups_) aside(group.steps, [&] { find_own_steps(group); });
      }) {
  std::map<std::vector<int64_t>, Group> by_shape;
  for (const auto& [name, matrix] : parameters.hidden()) {
    Group& group = by_shape[matrix.value.sizes().vec()];
    group.names.push_back(name);
    group.weights.push_back(matrix.value);
    group.gradients.push_back(matrix.gradient);
  }
  for (auto& [shape, group] : by_shape) {
    group.momenta = at::stack(group.weights).zero_();
    group.steps = group.momenta.clone();
    groups_.push_back(std::move(group));
  }
}

void Muon::find_own_steps(const Group& group) const {
  constexpr double kMomentum = 0.9;
  const Tensor is_applied = divisor_.isfinite().to(at::kFloat);
  Tensor steps = group.steps;
  at::stack_out(steps, group.gradients).div_(divisor_).nan_to_num_(0, 0, 0);
  at::_foreach_zero_(group.gradients);
  group.momenta.lerp_(steps, is_applied.mul(1 - kMomentum));
  const int64_t begin = share_.begin(steps.size(0));
  const int64_t end = share_.end(steps.size(0));
  const Tensor own =
      steps.slice(0, begin, end).lerp_(group.momenta.slice(0, begin, end), kMomentum);
  own.copy_(orthogonalise(own)).mul_(is_applied);
  steps.slice(0, 0, begin).zero_();
  steps.slice(0, end).zero_();
}

void Muon::apply(double learning_rate, const Tensor& divisor) {
  // Steps then have about the size of AdamW's, so that one learning rate serves both.
  constexpr double kRootMeanSquare = 0.2;
  divisor_.copy_(divisor);
  find_steps_();
  if (share_.ranks > 1) {
    for (const Group& group : groups_) ranks_->start_sum(group.steps);
    ranks_->finish_sums();
  }
  for (const Group& group : groups_) {
    const auto longer = static_cast<double>(std::max(group.steps.size(1), group.steps.size(2)));
    at::_foreach_add_(group.weights, group.steps.unbind(),
                      -learning_rate * kRootMeanSquare * std::sqrt(longer));
  }
}

NamedTensors Muon::momenta() const {
  NamedTensors momenta;
  for (const Group& group : groups_) {
    for (int64_t i = 0; i < std::ssize(group.names); ++i)
      momenta[group.names[i]] = group.momenta[i];
  }
  return momenta;
}

}  // namespace tarjuma
