#include "trainer/kernels/backend.h"

#include <ATen/ops/addmm.h>

#include <utility>

#include "trainer/kernels/cpu/cpu_backend.h"

namespace tarjuma {
namespace {

const Backend* chosen = nullptr;

}  // namespace

const Backend& Backend::cpu() {
  static const cpu::CpuBackend backend;
  return backend;
}

const Backend& Backend::current() { return chosen != nullptr ? *chosen : cpu(); }

void Backend::multiply(const Tensor& a, const Tensor& b, const Tensor& out, bool accumulate) const {
  out.addmm_(a, b, /*beta=*/accumulate ? 1 : 0);
}

void Backend::multiply_add(const Tensor& a, const Tensor& b, const Tensor& bias,
                           Tensor& out) const {
  at::addmm_out(out, bias, a, b);
}

Tensor Backend::multiply_each(const Tensor& a, const Tensor& b, Product /*product*/) const {
  return a.bmm(b);
}

std::pair<Tensor, Tensor> Backend::clip(const OptimiserStep& step) const {
  const Tensor predictions = step.predictions.clamp_min(1);
  const Tensor size = norm(step.gradients).div(predictions);
  return {size, step.clip > 0 ? predictions.mul(size.div(step.clip).clamp_min(1)) : predictions};
}

BackendScope::BackendScope(const Backend& backend) : outer_(std::exchange(chosen, &backend)) {}

BackendScope::~BackendScope() { chosen = outer_; }

}  // namespace tarjuma
