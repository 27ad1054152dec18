#ifdef TARJUMA_HAS_ONEDNN
#include <dnnl.h>
#endif

#include "support/error.h"
#include "trainer/kernels/cpu/cpu_backend.h"

namespace tarjuma::cpu {

// LibTorch's products are MKL's, which leave AVX-512 unused on AMD processors.
void CpuBackend::multiply(const Tensor& a, const Tensor& b, const Tensor& out,
                          bool accumulate) const {
#ifdef TARJUMA_HAS_ONEDNN
  if (a.numel() > 0 && b.numel() > 0) {
    const auto form = [](const Tensor& x) { return x.is_contiguous() ? 'N' : 'T'; };
    const auto stride = [](const Tensor& x) { return x.size(x.is_contiguous() ? 1 : 0); };
    const dnnl_status_t status =
        dnnl_sgemm(form(a), form(b), a.size(0), b.size(1), a.size(1), 1, a.data_ptr<float>(),
                   stride(a), b.data_ptr<float>(), stride(b), accumulate ? 1 : 0,
                   out.data_ptr<float>(), out.size(1));
    if (status == dnnl_out_of_memory) throw std::bad_alloc();
    if (status != dnnl_success) throw Error("oneDNN failed with status {}", static_cast<int>(status));
    return;
  }
#endif
  Backend::multiply(a, b, out, accumulate);
}

}  // namespace tarjuma::cpu
