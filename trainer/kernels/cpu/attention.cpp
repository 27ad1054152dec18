// Attention for one head of one sequence at a time, a block of queries at a time. Scores are held
// as [keys, queries], so that each lane is a query and the softmax needs no sums across lanes. The
// backward pass computes them again.

#include <algorithm>
#include <array>
#include <cmath>

#include "trainer/kernels/cpu/cpu_backend.h"
#include "trainer/kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "trainer/kernels/cpu/attention.cpp"
#include <hwy/foreach_target.h>

#include "trainer/kernels/cpu/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tarjuma::cpu::HWY_NAMESPACE {

constexpr int64_t kQueryBlock = 32;

class Head {
 public:
  Head(const Backend::Attention& attention, int64_t task)
      : masks_(attention.dropout),
        causal_(attention.layout.causal),
        head_(task % attention.layout.heads),
        width_(attention.queries.size(1)),
        size_(width_ / attention.layout.heads),
        scale_(1 / std::sqrt(static_cast<float>(size_))) {
    const int64_t sequence = task / attention.layout.heads;
    const int32_t* queries = attention.layout.query_offsets.data_ptr<int32_t>() + sequence;
    const int32_t* keys = attention.layout.key_offsets.data_ptr<int32_t>() + sequence;
    first_query_ = queries[0];
    queries_ = queries[1] - queries[0];
    first_key_ = keys[0];
    keys_ = keys[1] - keys[0];
    all_queries_ = own_queries(attention.queries);
    out_ = own_queries(attention.out);
    log_sums_ = Rows(attention.saved)[head_] + first_query_;
    lay_out_scratch();
    copy_rows(own_keys(attention.keys_values, 0), key_rows_, keys_);
    copy_rows(own_keys(attention.keys_values, width_), value_rows_, keys_);
  }

  void forward() {
    for (int64_t first = 0; first < queries_; first += kQueryBlock) {
      const Block block = score(first);
      std::array<float, kQueryBlock> sums{};
      for (int64_t lane = 0; lane < block.queries; lane += kLanes) exponentiate(block, lane, sums);
      const Tile out{out_[first], width_};
      multiply(transposed(scores_), value_rows_, out, {block.queries, block.keys, size_});
      scale_rows(out, block.queries, size_, [&](int64_t query) { return 1 / sums[query]; });
    }
  }

  void backward(const Tensor& d_out, const Tensor& d_queries, const Tensor& d_keys_values) {
    std::fill_n(d_keys_.data, keys_ * d_keys_.stride, 0.0F);
    std::fill_n(d_values_.data, keys_ * d_values_.stride, 0.0F);
    const Tile all_d_out = own_queries(d_out);
    const Tile all_d_queries = own_queries(d_queries);
    for (int64_t first = 0; first < queries_; first += kQueryBlock) {
      const Block block = score(first);
      const Tile block_d_out{all_d_out[first], width_};
      transpose_block(block_d_out, block.queries);
      multiply(plain(value_rows_), columns_, d_scores_,
               {block.keys, size_, whole_vectors(block.queries)});
      for (int64_t lane = 0; lane < block.queries; lane += kLanes) {
        differentiate_softmax(block, lane, block_d_out);
      }
      const Extent by_key{block.keys, block.queries, size_};
      copy_rows(block_d_out, rows_, block.queries);
      multiply(plain(scores_), rows_, d_values_, by_key, /*accumulate=*/true);
      copy_rows({all_queries_[first], width_}, rows_, block.queries);
      multiply(plain(d_scores_), rows_, d_keys_, by_key, /*accumulate=*/true);
      multiply(transposed(d_scores_), key_rows_, {all_d_queries[first], width_},
               {block.queries, block.keys, size_});
    }
    copy_rows(d_keys_, own_keys(d_keys_values, 0), keys_);
    copy_rows(d_values_, own_keys(d_keys_values, width_), keys_);
  }

 private:
  struct Block {
    int64_t first;
    int64_t queries;
    int64_t keys;  // Those that any of its queries sees.
  };

  Tile own_queries(const Tensor& tensor) const {
    return {Rows(tensor)[first_query_] + head_ * size_, width_};
  }
  Tile own_keys(const Tensor& tensor, int64_t column) const {
    return {Rows(tensor)[first_key_] + column + head_ * size_, 2 * width_};
  }

  void lay_out_scratch() {
    const int64_t padded = whole_vectors(size_);
    float* next = scratch(keys_ * (4 * padded + 2 * kQueryBlock) + 2 * kQueryBlock * padded);
    const auto take = [&](int64_t rows, int64_t stride) {
      return Tile{std::exchange(next, next + rows * stride), stride};
    };
    columns_ = take(padded, kQueryBlock);
    rows_ = take(kQueryBlock, padded);
    for (Tile* tile : {&key_rows_, &value_rows_, &d_keys_, &d_values_}) *tile = take(keys_, padded);
    for (Tile* tile : {&scores_, &d_scores_}) *tile = take(keys_, kQueryBlock);
  }

  void copy_rows(Tile from, Tile to, int64_t rows) const { copy(from, to, rows, size_); }

  void transpose_block(Tile rows, int64_t count) const {
    if (count < kQueryBlock) std::fill_n(columns_.data, size_ * kQueryBlock, 0.0F);
    transpose(rows, columns_, count, size_);
  }

  void scale_rows(Tile rows, int64_t count, int64_t columns, const auto& factor_of) const {
    for (int64_t row = 0; row < count; ++row) {
      const Floats factor = all(factor_of(row));
      along(columns, [=](auto at) HWY_ATTR { at.set(rows[row], at.get(rows[row]) * factor); });
    }
  }

  // Fills scores_, in powers of two rather than of e.
  Block score(int64_t first) const {
    const int64_t queries = std::min(kQueryBlock, queries_ - first);
    const Block block{first, queries, causal_ ? std::min(keys_, first + queries) : keys_};
    transpose_block({all_queries_[first], width_}, queries);
    scale_rows(columns_, size_, kQueryBlock, [&](int64_t /*row*/) { return scale_ * kLog2E; });
    multiply(plain(key_rows_), columns_, scores_, {block.keys, size_, whole_vectors(queries)});
    for (int64_t key = first + 1; causal_ && key < block.keys; ++key) {
      std::fill_n(scores_[key], key - first, kNever);
    }
    return block;
  }

  // One value for each of the queries from `lane` on.
  template <typename Tag, typename ValueOf>
  static HWY_INLINE auto by_query(Tag tag, const Block& block, int64_t lane,
                                  const ValueOf& value_of) {
    std::array<hn::TFromD<Tag>, kLanes> values{};
    for (int64_t i = 0; i < std::min(kLanes, block.queries - lane); ++i)
      values[i] = value_of(lane + i);
    return hn::LoadU(tag, values.data());
  }
  HWY_INLINE Words seeds(const Block& block, int64_t lane) const {
    return by_query(kWords, block, lane, [&](int64_t query) {
      return masks_.seed(first_query_ + block.first + query, head_);
    });
  }

  // Leaves the probabilities in scores_, after dropout but not yet divided by `sums`.
  void exponentiate(const Block& block, int64_t lane, std::array<float, kQueryBlock>& sums) const {
    float* scores = scores_.data + lane;
    const int64_t keys = block.keys;
    const Masks masks = masks_;
    const Words row_seeds = seeds(block, lane);
    Floats top = all(kNever);
    for (int64_t key = 0; key < keys; ++key) top = hn::Max(top, load(scores + key * kQueryBlock));
    Floats total = all(0);
    for (int64_t key = 0; key < keys; ++key, scores += kQueryBlock) {
      const Floats weight = exp2(load(scores) - top);
      total += weight;
      store(weight * masks.down_column(row_seeds, key), scores);
    }
    store(total, &sums[lane]);
    std::array<float, kLanes> tops{};
    store(top, tops.data());
    for (int64_t i = 0; i < std::min(kLanes, block.queries - lane); ++i) {
      log_sums_[block.first + lane + i] = tops[i] + std::log2(sums[lane + i]);
    }
  }

  // Turns scores_ into probabilities after dropout, and d_scores_ from their gradient into that of
  // the products of queries and keys.
  void differentiate_softmax(const Block& block, int64_t lane, Tile d_out) const {
    const Floats log_sum = by_query(kFloats, block, lane,
                                    [&](int64_t query) { return log_sums_[block.first + query]; });
    const Floats expected = by_query(kFloats, block, lane, [&](int64_t query) HWY_ATTR {
      Floats total = all(0);
      along(size_, [&](auto at) HWY_ATTR {
        total = hn::MulAdd(at.get(d_out[query]), at.get(out_[block.first + query]), total);
      });
      return sum_of(total);
    });
    const Masks masks = masks_;
    const Words row_seeds = seeds(block, lane);
    const Floats scale = all(scale_);
    float* scores = scores_.data + lane;
    float* d_scores = d_scores_.data + lane;
    for (int64_t key = 0, keys = block.keys; key < keys; ++key) {
      const int64_t at = key * kQueryBlock;
      const Floats probability = exp2(load(scores + at) - log_sum);
      const Floats mask = masks.down_column(row_seeds, key);
      store(probability * mask, scores + at);
      store(probability * scale * hn::MulSub(load(d_scores + at), mask, expected), d_scores + at);
    }
  }

  Masks masks_;
  bool causal_;
  int64_t head_;
  int64_t width_;
  int64_t size_;
  float scale_;
  int64_t first_query_ = 0;
  int64_t queries_ = 0;
  int64_t first_key_ = 0;
  int64_t keys_ = 0;
  float* log_sums_ = nullptr;
  Tile all_queries_, out_;                          // In the tensors.
  Tile key_rows_, value_rows_, d_keys_, d_values_;  // [keys, size]
  Tile scores_, d_scores_;                          // [keys, block]
  Tile columns_;                                    // [size, block]
  Tile rows_;                                       // [block, size]
};

int64_t count_heads(const AttentionLayout& layout) {
  return (layout.key_offsets.size(0) - 1) * layout.heads;
}

void attend(const Backend::Attention& attention) {
  for_each_task(count_heads(attention.layout),
                [&](int64_t task) HWY_ATTR { Head(attention, task).forward(); });
}

void attend_backward(const Backend::Attention& attention, const Tensor& d_out,
                     const Tensor& d_queries, const Tensor& d_keys_values) {
  for_each_task(count_heads(attention.layout), [&](int64_t task) HWY_ATTR {
    Head(attention, task).backward(d_out, d_queries, d_keys_values);
  });
}

}  // namespace tarjuma::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarjuma::cpu {

HWY_EXPORT(attend);
HWY_EXPORT(attend_backward);

void CpuBackend::attention(Attention& attention) const {
  const Tensor& queries = attention.queries;
  attention.out = queries.new_empty(queries.sizes());
  attention.saved = queries.new_empty({attention.layout.heads, queries.size(0)});  // Log sums.
  HWY_DYNAMIC_DISPATCH(attend)(attention);
}

std::vector<Tensor> CpuBackend::attention_backward(const Attention& attention,
                                                   const Tensor& d_out) const {
  const Tensor d_queries = d_out.new_empty(attention.queries.sizes());
  const Tensor d_keys_values = d_out.new_empty(attention.keys_values.sizes());
  HWY_DYNAMIC_DISPATCH(attend_backward)(attention, d_out, d_queries, d_keys_values);
  return {d_queries, d_keys_values};
}

}  // namespace tarjuma::cpu
#endif
