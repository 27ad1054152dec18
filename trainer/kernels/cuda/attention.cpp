#include <ATen/ops/constant_pad_nd.h>

#include <algorithm>

#include "support/error.h"
#include "trainer/kernels/cuda/arguments.h"
#include "trainer/kernels/cuda/gpu_backend.h"

namespace tarjuma::gpu {
namespace {

// Kernels exist for a few sizes of head. Others are padded with zeros.
class Heads {
 public:
  explicit Heads(const Backend::Attention& attention)
      : size_(attention.queries.size(1) / attention.layout.heads),
        padded_(static_cast<int64_t>(std::bit_ceil(std::max<uint64_t>(size_, 32)))) {
    if (padded_ > 256) {
      throw InputError(
          "heads of {} values are too wide for attention on a GPU, which takes up to 256. "
          "Raise model.heads",
          size_);
    }
  }

  float scale() const { return 1 / std::sqrt(static_cast<float>(size_)); }
  Tensor pad(const Tensor& x) const { return resize(x, size_, padded_); }
  Tensor trim(const Tensor& x) const { return resize(x, padded_, size_); }

 private:
  static Tensor resize(const Tensor& x, int64_t from, int64_t to) {
    if (from == to) return x;
    return at::constant_pad_nd(x.unflatten(1, {x.size(1) / from, from}), {0, to - from})
        .contiguous()
        .flatten(1);
  }

  int64_t size_;
  int64_t padded_;
};

Attend arguments_of(const Backend::Attention& attention, const Tensor& queries,
                    const Tensor& keys_values, const Tensor& out) {
  const AttentionLayout& layout = attention.layout;
  return {.pass = AttentionPass::forward,
          .query_offsets = integers(layout.query_offsets),
          .key_offsets = integers(layout.key_offsets),
          .sequences = static_cast<int>(layout.key_offsets.size(0) - 1),
          .heads = static_cast<int>(layout.heads),
          .causal = layout.causal,
          .scale = Heads(attention).scale(),
          .masks = masks_of(attention.dropout),
          .queries = matrix(queries),
          .keys_values = matrix(keys_values),
          .out = matrix(out),
          .terms = static_cast<QueryTerms*>(attention.saved.data_ptr())};
}

StepArguments arguments_of(const Tensor& queries, const Tensor& keys_values,
                           const StepLayout& layout, const Tensor& dots) {
  return {matrix(queries),
          matrix(keys_values),
          matrix(dots),
          integers(layout.first),
          integers(layout.count),
          integers(layout.index),
          static_cast<int>(layout.heads)};
}

Tensor new_dots(const Tensor& queries, const StepLayout& layout) {
  return queries.new_empty({queries.size(0) * layout.heads, layout.longest}, at::kFloat);
}

}  // namespace

void GpuBackend::attention(Attention& attention) const {
  const Heads heads(attention);
  const Tensor queries = heads.pad(attention.queries);
  const Tensor keys_values = heads.pad(attention.keys_values);
  const Tensor out = queries.new_empty(queries.sizes());
  attention.saved =
      out.new_empty({attention.layout.heads, out.size(0), sizeof(QueryTerms)}, at::kByte);
  launch_(arguments_of(attention, queries, keys_values, out));
  attention.out = heads.trim(out);
}

std::vector<Tensor> GpuBackend::attention_backward(const Attention& attention,
                                                   const Tensor& d_out) const {
  const Heads heads(attention);
  const Tensor queries = heads.pad(attention.queries);
  const Tensor keys_values = heads.pad(attention.keys_values);
  const Tensor out = heads.pad(attention.out);
  const Tensor gradient = heads.pad(d_out);
  const Tensor d_queries = queries.new_empty(queries.sizes());
  const Tensor d_keys_values = queries.new_empty(keys_values.sizes());
  Attend work = arguments_of(attention, queries, keys_values, out);
  work.d_out = matrix(gradient);
  work.d_queries = matrix(d_queries);
  work.d_keys_values = matrix(d_keys_values);
  for (const AttentionPass pass : {AttentionPass::queries_backward, AttentionPass::keys_backward}) {
    work.pass = pass;
    launch_(work);
  }
  return {heads.trim(d_queries), heads.trim(d_keys_values)};
}

void GpuBackend::attention_step(const Tensor& queries, const Tensor& keys_values,
                                const StepLayout& layout, const Tensor& out) const {
  const Tensor scores = new_dots(queries, layout);
  const StepArguments step = arguments_of(queries, keys_values, layout, scores);
  const float scale = layout.is_scaled ? 1 / std::sqrt(static_cast<float>(step.size())) : 1;
  launch_(StepDots{step, step.queries, /*takes_values=*/false, scale});
  launch_(StepSum{step, matrix(out), matrix(layout.coverage)});
}

void GpuBackend::attention_step_backward(const Tensor& queries, const Tensor& keys_values,
                                         const StepLayout& layout, const Tensor& d_out,
                                         const Tensor& d_queries,
                                         const Tensor& d_keys_values) const {
  const Tensor d_probabilities = new_dots(queries, layout);
  const StepArguments step = arguments_of(queries, keys_values, layout, d_probabilities);
  launch_(StepDots{step, matrix(d_out), /*takes_values=*/true, 1});
  launch_(StepBackward{step.queries, step.keys_values, step.dots, matrix(layout.coverage),
                       matrix(d_out), matrix(d_queries), matrix(d_keys_values), step.first,
                       step.count});
}

}  // namespace tarjuma::gpu
