#include <ATen/ops/_flash_attention_backward.h>
#include <ATen/ops/_flash_attention_forward.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/stack.h>

#include <algorithm>

#include "support/error.h"
#include "trainer/kernels/cuda/gpu_backend.h"

namespace tarjuma::gpu {
namespace {

using Attention = Backend::Attention;

int64_t head_size(const Attention& attention) {
  return attention.queries.size(1) / attention.layout.heads;
}

// [rows, heads, size], or twice the heads for keys and values.
Tensor by_head(const Tensor& x, const Attention& attention) {
  return x.view({x.size(0), x.size(1) / head_size(attention), head_size(attention)});
}

// bfloat16 is used only on cards that have flash attention. Its causal mask is aligned to the last
// key, where ours is aligned to the first: the two agree only if every key has its query.
bool suits_flash(const Attention& attention) {
  const Tensor& queries = attention.queries;
  return queries.is_cuda() && queries.scalar_type() == at::kBFloat16 && queries.size(0) > 0 &&
         head_size(attention) % 8 == 0 && head_size(attention) <= 256 &&
         (!attention.layout.causal ||
          attention.layout.query_offsets.is_same(attention.layout.key_offsets));
}

void flash_forward(Attention& attention) {
  const AttentionLayout& layout = attention.layout;
  const std::vector<Tensor> halves = by_head(attention.keys_values, attention).chunk(2, 1);
  const auto [out, log_sums, random_state, unused, no_debug_mask] = at::_flash_attention_forward(
      by_head(attention.queries, attention), halves[0], halves[1], layout.query_offsets,
      layout.key_offsets, layout.longest, layout.longest, attention.dropout.rate, layout.causal,
      /*return_debug_mask=*/false);
  attention.out = out.flatten(1);
  attention.saved = {log_sums, random_state, unused};
}

std::vector<Tensor> flash_backward(const Attention& attention, const Tensor& d_out) {
  const AttentionLayout& layout = attention.layout;
  const std::vector<Tensor> halves = by_head(attention.keys_values, attention).chunk(2, 1);
  const auto [d_queries, d_keys, d_values] = at::_flash_attention_backward(
      by_head(d_out, attention), by_head(attention.queries, attention), halves[0], halves[1],
      by_head(attention.out, attention), attention.saved[0], layout.query_offsets,
      layout.key_offsets, layout.longest, layout.longest, attention.dropout.rate, layout.causal,
      attention.saved[1], attention.saved[2]);
  return {d_queries.flatten(1), at::stack({d_keys, d_values}, 1).flatten(1)};
}

// The tensors of our own kernels: float32, with each head padded by zeros to a size that they have.
class PlainAttention {
 public:
  explicit PlainAttention(const Attention& attention)
      : attention_(attention),
        size_(static_cast<int64_t>(std::bit_ceil(std::max<uint64_t>(head_size(attention), 32)))) {
    if (size_ > 128) {
      throw InputError(
          "heads of {} values are too wide for attention on this GPU, which takes up to 128. "
          "Raise model.heads",
          head_size(attention));
    }
    const AttentionLayout& layout = attention.layout;
    arguments = {.query_offsets = layout.query_offsets.data_ptr<int32_t>(),
                 .key_offsets = layout.key_offsets.data_ptr<int32_t>(),
                 .sequences = static_cast<int>(layout.key_offsets.size(0) - 1),
                 .heads = static_cast<int>(layout.heads),
                 .query_rows = static_cast<int>(attention.queries.size(0)),
                 .key_rows = static_cast<int>(attention.keys_values.size(0)),
                 .causal = layout.causal,
                 .scale = 1 / std::sqrt(static_cast<float>(head_size(attention))),
                 .masks = masks_of(attention.dropout),
                 .queries = input(attention.queries),
                 .keys_values = input(attention.keys_values)};
  }

  float* input(const Tensor& x) {
    Tensor heads = by_head(x, attention_).to(at::kFloat);
    if (heads.size(2) < size_) heads = at::constant_pad_nd(heads, {0, size_ - heads.size(2)});
    return inputs_.emplace_back(heads).data_ptr<float>();
  }
  Tensor output_like(const Tensor& x) const {
    return x.new_empty({x.size(0), x.size(1) / head_size(attention_), size_}, at::kFloat);
  }
  Tensor unpadded(const Tensor& output) const {
    return output.narrow(2, 0, head_size(attention_))
        .to(attention_.queries.scalar_type())
        .contiguous()
        .flatten(1);
  }

  template <AttentionPass Pass>
  Kernel kernel() const {
    if (size_ == 32) return Attend<32, Pass>{arguments};
    if (size_ == 64) return Attend<64, Pass>{arguments};
    return Attend<128, Pass>{arguments};
  }

  AttentionArguments arguments{};

 private:
  const Attention& attention_;
  int64_t size_;
  std::vector<Tensor> inputs_;
};

}  // namespace

void GpuBackend::attention(Attention& attention) const {
  if (suits_flash(attention)) {
    flash_forward(attention);
    return;
  }
  PlainAttention plain(attention);
  const Tensor out = plain.output_like(attention.queries);
  attention.saved = {out.new_empty({attention.layout.heads, out.size(0)})};
  plain.arguments.out = out.data_ptr<float>();
  plain.arguments.log_sums = attention.saved[0].data_ptr<float>();
  launch_(plain.kernel<AttentionPass::forward>());
  attention.out = plain.unpadded(out);
}

std::vector<Tensor> GpuBackend::attention_backward(const Attention& attention,
                                                   const Tensor& d_out) const {
  if (suits_flash(attention)) return flash_backward(attention, d_out);
  PlainAttention plain(attention);
  const Tensor d_queries = plain.output_like(attention.queries);
  const Tensor d_keys_values = plain.output_like(attention.keys_values);
  const Tensor expected = d_queries.new_empty(attention.saved[0].sizes());
  plain.arguments.out = plain.input(attention.out);
  plain.arguments.d_out = plain.input(d_out);
  plain.arguments.log_sums = attention.saved[0].data_ptr<float>();
  plain.arguments.expected = expected.data_ptr<float>();
  plain.arguments.d_queries = d_queries.data_ptr<float>();
  plain.arguments.d_keys_values = d_keys_values.data_ptr<float>();
  launch_(plain.kernel<AttentionPass::queries_backward>());
  launch_(plain.kernel<AttentionPass::keys_backward>());
  return {plain.unpadded(d_queries), plain.unpadded(d_keys_values)};
}

}  // namespace tarjuma::gpu
