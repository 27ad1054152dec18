#include <algorithm>
#include <array>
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

HWY_INLINE float dot(const float* a, const float* b, int64_t count) {
  Floats sum = all(0);
  along(count, [&](auto at) HWY_ATTR { sum = hn::MulAdd(at.get(a), at.get(b), sum); });
  return sum_of(sum);
}

// `scale` makes the scores powers of two. They have room for whole vectors, which end in zeros.
HWY_INLINE void softmax(float* scores, int64_t count, float scale) {
  Floats highest = all(kNever);
  along(count, [&](auto at) HWY_ATTR {
    highest = hn::Max(highest, at.inside(load(scores + at.column), kNever));
  });
  const Floats top = hn::MaxOfLanes(kFloats, highest);
  Floats total = all(0);
  along(count, [&](auto at) HWY_ATTR {
    const Floats weight = at.inside(exp2((load(scores + at.column) - top) * all(scale)));
    store(weight, scores + at.column);
    total += weight;
  });
  const Floats inverse = all(1 / sum_of(total));
  for (int64_t at = 0; at < count; at += kLanes) store(load(scores + at) * inverse, scores + at);
}

// Keys are taken four at a time, so that each query and each sum is read once for all of them.
using FourSlots = std::array<const float*, 4>;

// Adds up the vector's blocks of four lanes.
template <typename Tag>
HWY_INLINE auto fold_to_four(Tag /*tag*/, hn::Vec<Tag> values) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return values;
  } else {
    constexpr hn::Half<Tag> kHalf;
    return fold_to_four(kHalf, hn::LowerHalf(kHalf, values) + hn::UpperHalf(kHalf, values));
  }
}

HWY_INLINE void score_four(const float* query, const FourSlots& slots, int64_t start, int64_t size,
                           float* scores) {
  Floats a = all(0);
  Floats b = a;
  Floats c = a;
  Floats d = a;
  along(size, [&](auto at) HWY_ATTR {
    const Floats part = at.get(query + start);
    a = hn::MulAdd(part, at.get(slots[0] + start), a);
    b = hn::MulAdd(part, at.get(slots[1] + start), b);
    c = hn::MulAdd(part, at.get(slots[2] + start), c);
    d = hn::MulAdd(part, at.get(slots[3] + start), d);
  });
  const auto merge = [](Floats x, Floats y) HWY_ATTR {
    return hn::InterleaveLower(kFloats, x, y) + hn::InterleaveUpper(kFloats, x, y);
  };
  hn::StoreU(fold_to_four(kFloats, merge(merge(a, c), merge(b, d))), hn::FixedTag<float, 4>(),
             scores);
}

HWY_INLINE void add_four(const float* weights, const FourSlots& slots, int64_t start, int64_t size,
                         float* sum) {
  const Floats a = all(weights[0]);
  const Floats b = all(weights[1]);
  const Floats c = all(weights[2]);
  const Floats d = all(weights[3]);
  along(size, [=](auto at) HWY_ATTR {
    const Floats first = hn::MulAdd(a, at.get(slots[0] + start), b * at.get(slots[1] + start));
    const Floats second = hn::MulAdd(c, at.get(slots[2] + start), at.get(sum));
    at.set(sum, first + hn::MulAdd(d, at.get(slots[3] + start), second));
  });
}

void attend_step(const Rows& queries, const Rows& keys_values, const StepLayout& layout,
                 const Rows& out) {
  const int32_t* firsts = layout.first.data_ptr<int32_t>();
  const int32_t* counts = layout.count.data_ptr<int32_t>();
  const int32_t* index = layout.index.defined() ? layout.index.data_ptr<int32_t>() : nullptr;
  const Rows coverage(layout.coverage);
  const int64_t width = queries.width;
  const int64_t heads = layout.heads;
  const int64_t size = width / heads;
  const float scale = layout.is_scaled ? kLog2E / std::sqrt(static_cast<float>(size)) : kLog2E;
  const float share = 1 / static_cast<float>(heads);
  for_each_row(queries.count, 16 * width, [&](int64_t row) HWY_ATTR {
    const int64_t keys = counts[row];
    // Past the end, the last key stands in, with no weight.
    const auto slots_from = [&, first = firsts[row]](int64_t key) {
      FourSlots slots{};
      for (const float*& slot : slots) {
        const int64_t place = first + std::min(key++, keys - 1);
        slot = keys_values[index != nullptr ? index[place] : place];
      }
      return slots;
    };
    const Tile weights{scratch(heads * whole_vectors(keys)), whole_vectors(keys)};
    for (int64_t key = 0; key < keys; key += 4) {
      const FourSlots slots = slots_from(key);
      for (int64_t head = 0; head < heads; ++head)
        score_four(queries[row], slots, head * size, size, weights[head] + key);
    }
    for (int64_t head = 0; head < heads; ++head) {
      softmax(weights[head], keys, scale);
      if (coverage.data == nullptr) continue;
      along(keys,
            [&](auto at) HWY_ATTR { at.add(coverage[row], at.get(weights[head]) * all(share)); });
    }
    std::fill_n(out[row], width, 0.0F);
    for (int64_t key = 0; key < keys; key += 4) {
      const FourSlots slots = slots_from(key);
      for (int64_t head = 0; head < heads; ++head)
        add_four(weights[head] + key, slots, width + head * size, size, out[row] + head * size);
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

// The `count` highest values are at least this, since so many lanes have one that is.
HWY_INLINE float bar_for(Floats highest_by_lane, int64_t count) {
  if (count > kLanes) return kNever;
  std::array<float, kLanes> lanes{};
  store(highest_by_lane, lanes.data());
  Floats at_least = all(0);
  for (const float lane : lanes)
    at_least += hn::IfThenElseZero(all(lane) >= highest_by_lane, all(1));
  const auto is_low_enough = at_least >= all(static_cast<float>(count));
  return hn::ReduceMax(kFloats, hn::IfThenElse(is_low_enough, highest_by_lane, all(kNever)));
}

// Few values reach the bar, so nearly all are passed over a vector at a time.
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
    Floats highest = all(kNever);
    Floats highest_allowed = highest;
    along(logits.width, [&](auto at) HWY_ATTR {
      const Floats some = at.inside(at.get(values), kNever);
      highest = hn::Max(highest, some);
      highest_allowed = hn::Max(highest_allowed, some + at.get(bans));
    });
    const float top = hn::ReduceMax(kFloats, highest);
    Floats bar = all(bar_for(highest_allowed, kept.width));
    Floats total = all(0);
    along(logits.width, [&](auto at) HWY_ATTR {
      total += at.inside(exp2((at.get(values) - all(top)) * all(kLog2E)));
      if (hn::AllFalse(kFloats, at.get(values) >= bar)) return;
      for (size_t lane = 0; lane < at.count; ++lane) offer(at.column + static_cast<int64_t>(lane));
      bar = hn::Max(bar, all(best[last]));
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
