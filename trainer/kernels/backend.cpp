#include "trainer/kernels/backend.h"

#include "support/error.h"
#include "trainer/kernels/cpu/cpu_backend.h"

namespace tarjuma {

const Backend& Backend::of(const Tensor& tensor) {
  if (!tensor.is_cpu()) throw Error("this build has no kernels for {}", tensor.device().str());
  static const cpu::CpuBackend backend;
  return backend;
}

void Backend::multiply(const Tensor& a, const Tensor& b, const Tensor& out, bool accumulate) const {
  out.addmm_(a, b, /*beta=*/accumulate ? 1 : 0);
}

}  // namespace tarjuma
