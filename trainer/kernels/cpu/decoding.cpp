#include <algorithm>
#include <cmath>
#include <limits>

#include "trainer/kernels/cpu/cpu_backend.h"
#include "trainer/kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "trainer/kernels/cpu/decoding.cpp"
#include <hwy/foreach_target.h>

#include "trainer/kernels/cpu/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tarjuma::cpu::HWY_NAMESPACE {

HWY_INLINE float highest_of(const float* values, int64_t count) {
  Floats highest = all(kNever);
  along(count,
        [&](auto at) HWY_ATTR { highest = hn::Max(highest, at.inside(at.get(values), kNever)); });
  return hn::ReduceMax(kFloats, highest);
}

HWY_INLINE float dot(const float* a, const float* b, int64_t count) {
  Floats sum = all(0);
  along(count, [&](auto at) HWY_ATTR { sum = hn::MulAdd(at.get(a), at.get(b), sum); });
  return sum_of(sum);
}

// Of scores that are powers of two.
HWY_INLINE void softmax(float* scores, int64_t count) {
  const Floats top = all(highest_of(scores, count));
  Floats total = all(0);
  along(count, [&](auto at) HWY_ATTR {
    const Floats weight = exp2(at.get(scores) - top);
    at.set(scores, weight);
    total += at.inside(weight);
  });
  const Floats scale = all(1 / sum_of(total));
  along(count, [&](auto at) HWY_ATTR { at.set(scores, at.get(scores) * scale); });
}

void attend_step(const Rows& queries, const Rows& keys_values, const StepLayout& layout,
                 const Rows& out) {
  const int32_t* firsts = layout.first.data_ptr<int32_t>();
  const int32_t* counts = layout.count.data_ptr<int32_t>();
  const int32_t* index = layout.index.defined() ? layout.index.data_ptr<int32_t>() : nullptr;
  const Rows coverage(layout.coverage);
  const int64_t size = queries.width / layout.heads;
  const float scale = layout.is_scaled ? kLog2E / std::sqrt(static_cast<float>(size)) : kLog2E;
  const float share = 1 / static_cast<float>(layout.heads);
  for_each_row(queries.count, 16 * queries.width, [&](int64_t row) HWY_ATTR {
    const int64_t keys = counts[row];
    const auto slot = [&, first = firsts[row]](int64_t key) {
      return keys_values[index != nullptr ? index[first + key] : first + key];
    };
    float* weights = scratch(keys);
    for (int64_t start = 0; start < queries.width; start += size) {
      const float* query = queries[row] + start;
      for (int64_t key = 0; key < keys; ++key) {
        weights[key] = dot(query, slot(key) + start, size) * scale;
      }
      softmax(weights, keys);
      float* sum = out[row] + start;
      std::fill_n(sum, size, 0.0F);
      for (int64_t key = 0; key < keys; ++key) {
        const Floats weight = all(weights[key]);
        const float* value = slot(key) + queries.width + start;
        along(size, [=](auto at)
                        HWY_ATTR { at.set(sum, hn::MulAdd(weight, at.get(value), at.get(sum))); });
      }
      if (coverage.data == nullptr) continue;
      along(keys, [&](auto at) HWY_ATTR { at.add(coverage[row], at.get(weights) * all(share)); });
    }
  });
}

void attend_step_backward(const Rows& queries, const Rows& keys_values, const StepLayout& layout,
                          const Rows& d_out, const Rows& d_queries, const Rows& d_keys_values) {
  const int32_t* firsts = layout.first.data_ptr<int32_t>();
  const int32_t* counts = layout.count.data_ptr<int32_t>();
  const Rows probabilities(layout.coverage);
  const int64_t width = queries.width;
  for_each_row(queries.count, 16 * width, [&](int64_t row) HWY_ATTR {
    const float* weights = probabilities[row];
    float* d_weights = scratch(counts[row]);
    for (int64_t key = 0; key < counts[row]; ++key) {
      d_weights[key] = dot(d_out[row], keys_values[firsts[row] + key] + width, width);
    }
    const float mean = dot(weights, d_weights, counts[row]);
    for (int64_t key = 0; key < counts[row]; ++key) {
      const Floats weight = all(weights[key]);
      const Floats d_score = all(weights[key] * (d_weights[key] - mean));
      along(width, [=, query = queries[row], d_query = d_queries[row], d_row = d_out[row],
                    slot = keys_values[firsts[row] + key],
                    d_slot = d_keys_values[firsts[row] + key]](auto at) HWY_ATTR {
        at.add(d_query, d_score * at.get(slot));
        at.add(d_slot, d_score * at.get(query));
        at.add(d_slot + width, weight * at.get(d_row));
      });
    }
  });
}

// Few values beat the worst that is kept, so nearly all are passed over a vector at a time.
void choose_best(const Rows& logits, const float* bans, const Choices& choices) {
  constexpr float kLowest = -std::numeric_limits<float>::infinity();
  const Rows kept(choices.log_probabilities);
  auto* all_pieces = choices.pieces.data_ptr<int64_t>();
  auto* log_sums = choices.log_sums.data_ptr<float>();
  for_each_row(logits.count, logits.width, [&](int64_t row) HWY_ATTR {
    const float* values = logits[row];
    float* best = kept[row];
    int64_t* pieces = all_pieces + row * kept.width;
    std::fill_n(best, kept.width, kLowest);
    std::fill_n(pieces, kept.width, 0);
    const int64_t last = kept.width - 1;
    const auto offer = [&](int64_t piece) {
      const float value = values[piece] + bans[piece];
      if (value <= best[last]) return;
      int64_t place = last;
      for (; place > 0 && best[place - 1] < value; --place) {
        best[place] = best[place - 1];
        pieces[place] = pieces[place - 1];
      }
      best[place] = value;
      pieces[place] = piece;
    };
    const float top = highest_of(values, logits.width);
    Floats total = all(0);
    along(logits.width, [&](auto at) HWY_ATTR {
      total += at.inside(exp2((at.get(values) - all(top)) * all(kLog2E)));
      if (hn::AllFalse(kFloats, at.get(values) > all(best[last]))) return;
      for (size_t lane = 0; lane < at.count; ++lane) offer(at.column + static_cast<int64_t>(lane));
    });
    log_sums[row] = top + std::log(sum_of(total));
    for (int64_t place = 0; place <= last; ++place) best[place] -= log_sums[row];
  });
}

}  // namespace tarjuma::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarjuma::cpu {

HWY_EXPORT(attend_step);
HWY_EXPORT(attend_step_backward);
HWY_EXPORT(choose_best);

void CpuBackend::attention_step(const Tensor& queries, const Tensor& keys_values,
                                const StepLayout& layout, const Tensor& out) const {
  HWY_DYNAMIC_DISPATCH(attend_step)(Rows(queries), Rows(keys_values), layout, Rows(out));
}

void CpuBackend::attention_step_backward(const Tensor& queries, const Tensor& keys_values,
                                         const StepLayout& layout, const Tensor& d_out,
                                         const Tensor& d_queries,
                                         const Tensor& d_keys_values) const {
  HWY_DYNAMIC_DISPATCH(attend_step_backward)(Rows(queries), Rows(keys_values), layout, Rows(d_out),
                                             Rows(d_queries), Rows(d_keys_values));
}

Choices CpuBackend::choose(const Tensor& logits, const Tensor& bans, int64_t count) const {
  const int64_t rows = logits.size(0);
  Choices choices{logits.new_empty({rows, count}, at::kLong), logits.new_empty({rows, count}),
                  logits.new_empty({rows})};
  HWY_DYNAMIC_DISPATCH(choose_best)(Rows(logits), bans.data_ptr<float>(), choices);
  return choices;
}

}  // namespace tarjuma::cpu
#endif
