#include <algorithm>
#include <cmath>

#include "trainer/kernels/cpu/cpu_backend.h"
#include "trainer/kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "trainer/kernels/cpu/loss.cpp"
#include <hwy/foreach_target.h>

#include "trainer/kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tarjuma::cpu::HWY_NAMESPACE {

void cross_entropy(const Rows& logits, const float* bias, const Targets& targets,
                   const Rows& scores, bool differentiate) {
  const int32_t* ids = targets.ids.data_ptr<int32_t>();
  for_each_row(logits.count, logits.width, [&](int64_t row) HWY_ATTR {
    float* values = logits[row];
    const int32_t target = ids[row];
    if (target < 0) {
      std::fill_n(values, logits.width, 0.0F);
      std::fill_n(scores[row], kScoreColumns, 0.0F);
      return;
    }
    const float target_logit = values[target] + bias[target];
    Floats highest = all(kNever);
    along(logits.width, [&](auto at) HWY_ATTR {
      highest = hn::Max(highest, at.inside(at.get(values) + at.get(bias), kNever));
    });
    const float top = hn::ReduceMax(kFloats, highest);
    Floats total = all(0);
    along(logits.width, [&, values, bias, top](auto at) HWY_ATTR {
      const Floats weight = exp2((at.get(values) + at.get(bias) - all(top)) * all(kLog2E));
      at.set(values, weight);
      total += at.inside(weight);
    });
    const float sum = sum_of(total);
    scores[row][kLoss] = top - target_logit + std::log(sum);
    scores[row][kCorrect] = target_logit >= top ? 1 : 0;
    scores[row][kPredictions] = 1;
    if (!differentiate) return;
    const Floats scale = all(1 / sum);
    const Floats even = all(targets.smoothing / static_cast<float>(logits.width));
    along(logits.width,
          [=](auto at) HWY_ATTR { at.set(values, hn::MulSub(at.get(values), scale, even)); });
    values[target] -= 1 - targets.smoothing;
  });
}

}  // namespace tarjuma::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarjuma::cpu {

HWY_EXPORT(cross_entropy);

void CpuBackend::softmax_loss(const Tensor& logits, const Tensor& bias, const Targets& targets,
                              const Tensor& scores, bool differentiate) const {
  HWY_DYNAMIC_DISPATCH(cross_entropy)
  (Rows(logits), bias.data_ptr<float>(), targets, Rows(scores), differentiate);
}

}  // namespace tarjuma::cpu
#endif
