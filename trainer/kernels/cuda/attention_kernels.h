#pragma once

#include "trainer/kernels/cuda/portable.h"

// Float32 attention, for where flash attention cannot run. LibTorch's memory-efficient kernel seems
// to draw different dropout masks forward and backward on packed batches, and padding sentence
// pairs for it would multiply the work. These draw the CPU's masks.
//
// A thread holds one head of one row in registers. Its neighbours hold neighbouring rows, so a warp
// reads each row of the other side once, for all its threads.
namespace tarjuma::gpu {

// The alignment lets the compiler move four values at a time.
template <int Size>
struct alignas(16) HeadVector {
  float values[Size];  // NOLINT(modernize-avoid-c-arrays)

  TARJUMA_KERNEL float dot(const HeadVector& other) const {
    float even = 0;
    float odd = 0;
    TARJUMA_UNROLL
    for (int i = 0; i < Size; i += 2) {
      even += values[i] * other.values[i];
      odd += values[i + 1] * other.values[i + 1];
    }
    return even + odd;
  }
  TARJUMA_KERNEL void add(float weight, const HeadVector& other) {
    TARJUMA_UNROLL
    for (int i = 0; i < Size; ++i) values[i] += weight * other.values[i];
  }
  TARJUMA_KERNEL void scale(float factor) {
    TARJUMA_UNROLL
    for (int i = 0; i < Size; ++i) values[i] *= factor;
  }
};

struct AttentionArguments {
  const int32_t* query_offsets;
  const int32_t* key_offsets;
  int sequences, heads, query_rows, key_rows;
  bool causal;
  float scale;
  Masks masks;
  float *queries, *out, *d_out, *d_queries;  // [query rows, heads, size]
  float *keys_values, *d_keys_values;        // [key rows, 2, heads, size]
  float *log_sums, *expected;                // [heads, query rows]. The second is out . d_out.
};

enum class AttentionPass : uint8_t { forward, queries_backward, keys_backward };

template <int Size, AttentionPass Pass>
struct Attend : AttentionArguments {
  static constexpr int kLanes = 1;
  static constexpr bool kByKey = Pass == AttentionPass::keys_backward;
  using Vector = HeadVector<Size>;

  int64_t tasks() const { return int64_t{heads} * (kByKey ? key_rows : query_rows); }

  template <typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& /*group*/) const {
    const int rows = kByKey ? key_rows : query_rows;
    const auto row = static_cast<int>(task % rows);
    const auto head = static_cast<int>(task / rows);
    const int sequence = sequence_of(row, kByKey ? key_offsets : query_offsets);
    if constexpr (kByKey) {
      keys_backward(row, head, sequence);
    } else {
      const int first = key_offsets[sequence];
      const int keys = key_offsets[sequence + 1] - first;
      const int place = row - query_offsets[sequence];
      const int visible = causal && place < keys ? place + 1 : keys;
      if constexpr (Pass == AttentionPass::forward) {
        forward(row, head, first, visible);
      } else {
        queries_backward(row, head, first, visible);
      }
    }
  }

 private:
  // The last that starts at or before the row, which passes over empty ones.
  TARJUMA_KERNEL int sequence_of(int row, const int32_t* offsets) const {
    int low = 0;
    for (int high = sequences; high - low > 1;) {
      const int middle = (low + high) / 2;
      (offsets[middle] <= row ? low : high) = middle;
    }
    return low;
  }
  TARJUMA_KERNEL Vector& at(void* tensor, int64_t row, int head) const {
    return static_cast<Vector*>(tensor)[row * heads + head];
  }
  TARJUMA_KERNEL int64_t statistic(int query, int head) const {
    return int64_t{head} * query_rows + query;
  }

  TARJUMA_KERNEL void forward(int row, int head, int first, int visible) const {
    const Vector query = at(queries, row, head);
    const uint32_t seed = masks.seed(row, head);
    Vector sum{};
    float top = kNever;
    float total = 0;
    for (int key = 0; key < visible; ++key) {
      const float score = query.dot(at(keys_values, 2 * (first + key), head)) * scale;
      if (score > top) {
        const float shrink = std::exp(top - score);
        sum.scale(shrink);
        total *= shrink;
        top = score;
      }
      const float weight = std::exp(score - top);
      total += weight;
      sum.add(weight * masks.factor(seed, key), at(keys_values, 2 * (first + key) + 1, head));
    }
    sum.scale(1 / total);
    at(out, row, head) = sum;
    log_sums[statistic(row, head)] = top + std::log(total);
  }

  TARJUMA_KERNEL void queries_backward(int row, int head, int first, int visible) const {
    const Vector query = at(queries, row, head);
    const Vector gradient = at(d_out, row, head);
    const float mean = gradient.dot(at(out, row, head));
    const float log_sum = log_sums[statistic(row, head)];
    const uint32_t seed = masks.seed(row, head);
    Vector sum{};
    for (int key = 0; key < visible; ++key) {
      const Vector& key_vector = at(keys_values, 2 * (first + key), head);
      const float probability = std::exp(query.dot(key_vector) * scale - log_sum);
      const float d_probability =
          gradient.dot(at(keys_values, 2 * (first + key) + 1, head)) * masks.factor(seed, key);
      sum.add(probability * (d_probability - mean) * scale, key_vector);
    }
    at(d_queries, row, head) = sum;
    expected[statistic(row, head)] = mean;
  }

  TARJUMA_KERNEL void keys_backward(int row, int head, int sequence) const {
    const Vector key = at(keys_values, 2 * row, head);
    const Vector value = at(keys_values, 2 * row + 1, head);
    const int place = row - key_offsets[sequence];
    const int first = query_offsets[sequence];
    Vector d_key{};
    Vector d_value{};
    for (int query = first, end = query_offsets[sequence + 1]; query < end; ++query) {
      if (causal && query - first < place)
        continue;  // Not a later start, which would split the warp.
      const Vector& query_vector = at(queries, query, head);
      const Vector& gradient = at(d_out, query, head);
      const float mask = masks.factor(masks.seed(query, head), place);
      const float probability =
          std::exp(query_vector.dot(key) * scale - log_sums[statistic(query, head)]);
      d_value.add(probability * mask, gradient);
      d_key.add(
          probability * (gradient.dot(value) * mask - expected[statistic(query, head)]) * scale,
          query_vector);
    }
    at(d_keys_values, 2 * row, head) = d_key;
    at(d_keys_values, 2 * row + 1, head) = d_value;
  }
};

}  // namespace tarjuma::gpu
