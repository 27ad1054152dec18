#include <cmath>

#include "trainer/kernels/cpu/cpu_backend.h"
#include "trainer/kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "trainer/kernels/cpu/norm.cpp"
#include <hwy/foreach_target.h>

#include "trainer/kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tarjuma::cpu::HWY_NAMESPACE {

void normalise(const Backend::Norm& norm, const Rows& x, const Rows& residual, float epsilon,
               const Rows& out) {
  const Masks masks(norm.dropout);
  const Rows standardised(norm.standardised);
  const Rows sums(norm.sum);
  auto* inverse_deviations = norm.inverse_deviation.data_ptr<float>();
  const float* gain = norm.affine.weight.value.data_ptr<float>();
  const float* bias = norm.affine.bias.value.data_ptr<float>();
  const auto width = static_cast<float>(x.width);
  for_each_row(x.count, x.width, [&](int64_t row) HWY_ATTR {
    // Copies, since a vector store might change whatever is reached through a reference.
    const Masks own_masks = masks;
    const uint32_t seed = masks.seed(row);
    const float* from = x[row];
    const float* added = residual[row];
    float* kept = sums[row];
    float* saved = standardised[row];
    Floats total = all(0);
    along(x.width, [=, &total](auto at) HWY_ATTR {
      Floats sum = at.get(from) * own_masks.along_row(seed, at.column);
      if (added != nullptr) sum += at.get(added);
      if (kept != nullptr) at.set(kept, sum);
      at.set(saved, sum);
      total += sum;
    });
    const Floats mean = all(sum_of(total) / width);
    Floats squares = all(0);
    along(x.width, [&](auto at) HWY_ATTR {
      const Floats centred = at.inside(at.get(saved) - mean);
      squares = hn::MulAdd(centred, centred, squares);
    });
    inverse_deviations[row] = 1 / std::sqrt(sum_of(squares) / width + epsilon);
    const Floats scale = all(inverse_deviations[row]);
    along(x.width, [=, to = out[row]](auto at) HWY_ATTR {
      const Floats standard = (at.get(saved) - mean) * scale;
      at.set(saved, standard);
      at.set(to, hn::MulAdd(standard, at.get(gain), at.get(bias)));
    });
  });
}

void normalise_backward(const Backend::Norm& norm, const Rows& d_out, const Rows& d_x,
                        const Rows& d_residual) {
  const Masks masks(norm.dropout);
  const Rows standardised(norm.standardised);
  const Rows d_sums(norm.d_sum);
  const float* inverse_deviations = norm.inverse_deviation.data_ptr<float>();
  const float* gain = norm.affine.weight.value.data_ptr<float>();
  const int64_t width = d_out.width;
  const auto backward_row = [&](int64_t row, float* d_gain_and_bias) HWY_ATTR {
    Floats total = all(0);
    Floats along_standard = all(0);
    along(width, [&](auto at) HWY_ATTR {
      const Floats gradient = at.get(d_out[row]);
      const Floats d_gain = gradient * at.get(standardised[row]);
      at.add(d_gain_and_bias, d_gain);
      at.add(d_gain_and_bias + width, gradient);
      total = hn::MulAdd(gradient, at.get(gain), total);
      along_standard = hn::MulAdd(d_gain, at.get(gain), along_standard);
    });
    const Floats mean = all(sum_of(total) / static_cast<float>(width));
    const Floats projection = all(sum_of(along_standard) / static_cast<float>(width));
    const Floats scale = all(inverse_deviations[row]);
    const uint32_t seed = masks.seed(row);
    along(width, [&](auto at) HWY_ATTR {
      const Floats centred = hn::MulSub(at.get(d_out[row]), at.get(gain), mean);
      Floats d_sum = hn::NegMulAdd(at.get(standardised[row]), projection, centred) * scale;
      if (d_sums.data != nullptr) d_sum += at.get(d_sums[row]);
      if (d_residual.data != nullptr) at.set(d_residual[row], d_sum);
      at.set(d_x[row], d_sum * masks.along_row(seed, at.column));
    });
  };
  sum_over_rows(
      d_out.count, width,
      {norm.affine.weight.gradient.data_ptr<float>(), norm.affine.bias.gradient.data_ptr<float>()},
      backward_row);
}

}  // namespace tarjuma::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarjuma::cpu {

HWY_EXPORT(normalise);
HWY_EXPORT(normalise_backward);

void CpuBackend::add_norm(const Norm& norm, const Tensor& x, const Tensor& residual, float epsilon,
                          const Tensor& out) const {
  HWY_DYNAMIC_DISPATCH(normalise)(norm, Rows(x), Rows(residual), epsilon, Rows(out));
}

void CpuBackend::add_norm_backward(const Norm& norm, const Tensor& d_out, const Tensor& d_x,
                                   const Tensor& d_residual) const {
  HWY_DYNAMIC_DISPATCH(normalise_backward)(norm, Rows(d_out), Rows(d_x), Rows(d_residual));
}

}  // namespace tarjuma::cpu
#endif
