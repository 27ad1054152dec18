#include "tests/helpers/reference.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "trainer/kernels/dropout_hash.h"

namespace tarjuma::tests::reference {
namespace {

Tensor apply_mask(const Tensor& x, const Dropout& dropout, int64_t first_row, int64_t head) {
  if (dropout.rate == 0) return x;
  const Tensor mask = x.new_empty(x.sizes());
  const Tensor keys = dropout.keys.cpu();
  auto* next = mask.data_ptr<double>();
  for (int64_t row = 0; row < x.size(0); ++row) {
    const uint32_t seed = dropout_hash::row_seed(keys.data_ptr<int32_t>()[first_row + row],
                                                 dropout.site, static_cast<uint32_t>(head));
    for (uint32_t column = 0; column < x.size(1); ++column) {
      *next++ = dropout_hash::keeps(seed, column, dropout_hash::threshold(dropout.rate)) ? 1 : 0;
    }
  }
  return x * mask / (1 - static_cast<double>(dropout.rate));
}

}  // namespace

Tensor leaf(const Tensor& tensor) {
  return tensor.detach().to(at::kCPU, at::kDouble).requires_grad_();
}

Tensor dropout(const Tensor& x, const Dropout& dropout) { return apply_mask(x, dropout, 0, 0); }

Tensor attention(const Tensor& queries, const Tensor& keys_values, const AttentionLayout& layout,
                 const Dropout& dropout) {
  const int64_t size = queries.size(1) / layout.heads;
  const std::array on_host{layout.query_offsets.cpu(), layout.key_offsets.cpu()};
  const int32_t* query_offsets = on_host[0].data_ptr<int32_t>();
  const int32_t* key_offsets = on_host[1].data_ptr<int32_t>();
  std::vector<Tensor> sequences;
  for (int64_t s = 0; s + 1 < layout.key_offsets.size(0); ++s) {
    const Tensor own_queries = queries.slice(0, query_offsets[s], query_offsets[s + 1]);
    const Tensor own_keys = keys_values.slice(0, key_offsets[s], key_offsets[s + 1]);
    std::vector<Tensor> heads;
    for (int64_t head = 0; head < layout.heads; ++head) {
      Tensor scores =
          own_queries.narrow(1, head * size, size).mm(own_keys.narrow(1, head * size, size).t()) /
          std::sqrt(static_cast<double>(size));
      if (layout.causal)
        scores = scores.masked_fill(scores.new_ones(scores.sizes()).triu(1) > 0, -INFINITY);
      heads.push_back(apply_mask(scores.softmax(1), dropout, query_offsets[s], head)
                          .mm(own_keys.narrow(1, (layout.heads + head) * size, size)));
    }
    sequences.push_back(at::cat(heads, 1));
  }
  return at::cat(sequences);
}

Tensor summed_cross_entropy(const Tensor& logits, const Tensor& targets, double smoothing) {
  const Tensor losses = -logits.log_softmax(1);
  return (1 - smoothing) * losses.gather(1, targets.to(at::kCPU, at::kLong).unsqueeze(1)).sum() +
         smoothing * losses.mean(1).sum();
}

Tensor transformer_logits(const NamedTensors& weights, const ModelOptions& options,
                          const DeviceBatch& batch, Objective objective) {
  const auto linear = [&](const Tensor& x, const std::string& name) {
    return at::linear(x, weights.at(name + ".weight"), weights.at(name + ".bias"));
  };
  const auto norm = [&](const Tensor& x, const std::string& name) {
    return at::layer_norm(x, {options.width}, weights.at(name + ".weight"),
                          weights.at(name + ".bias"), options.norm_epsilon);
  };
  const auto run = [&](const std::string& stack, const DeviceRows& rows, bool causal,
                       const Tensor& encoded) {
    const auto site = [&](double rate, int64_t number) {
      return Dropout{static_cast<float>(rate), static_cast<uint32_t>(number), rows.dropout_keys};
    };
    const bool is_pre_norm = options.is_pre_norm();
    Tensor x = weights.at("tokens").index_select(0, rows.tokens) *
                   (is_pre_norm ? std::sqrt(options.width) : 1) +
               weights.at(stack + ".positions").index_select(0, rows.positions) +
               weights.at("languages").index_select(0, rows.languages);
    // Pre-norm applies each norm at the start of the block after the one that it is named for.
    std::string last_norm = stack + ".embedding_norm";
    x = dropout(is_pre_norm ? x : norm(x, last_norm), site(options.dropout, 0));
    const auto add_block = [&](int64_t number, const std::string& name, const auto& block) {
      x = x + dropout(block(is_pre_norm ? norm(x, last_norm) : x), site(options.dropout, number));
      last_norm = name;
      if (!is_pre_norm) x = norm(x, name);
    };
    for (int64_t i = 0; i < (stack == "encoder" ? options.layers : options.decoder_layers); ++i) {
      const std::string layer = fmt::format("{}.{}.", stack, i);
      const auto add_attention = [&](const std::string& prefix, int64_t number, const Tensor& other,
                                     const AttentionLayout& layout) {
        add_block(number + 1, prefix + "attention_norm", [&](const Tensor& in) {
          return linear(attention(linear(in, prefix + "query"),
                                  linear(other.defined() ? other : in, prefix + "key_value"),
                                  layout, site(options.attention_dropout, number)),
                        prefix + "attention_out");
        });
      };
      add_attention(layer, 4 * i + 1, {}, {rows.offsets, rows.offsets, options.heads, causal});
      if (encoded.defined()) {
        add_attention(layer + "source_", 4 * i + 32768, encoded,
                      {rows.offsets, batch.source.offsets, options.heads});
      }
      add_block(4 * i + 3, layer + "feed_forward_norm", [&](const Tensor& in) {
        return linear(at::gelu(linear(in, layer + "expand")), layer + "contract");
      });
    }
    return is_pre_norm ? norm(x, last_norm) : x;
  };
  const bool causal = objective == Objective::clm || has_source(objective);
  const Tensor encoded = has_source(objective) ? run("encoder", batch.source, false, {}) : Tensor();
  const Tensor states =
      run(causal && options.has_decoder() ? "decoder" : "encoder", batch, causal, encoded);
  return at::linear(states, weights.at("tokens"), weights.at("output_bias"))
      .index_select(0, batch.predicted);
}

testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.sizes() != expected.sizes()) return testing::AssertionFailure() << "the shapes differ";
  if (actual.numel() == 0) return testing::AssertionSuccess();
  const auto difference =
      (actual.to(at::kCPU, at::kDouble) - expected.cpu()).abs().max().item<double>();
  const auto largest = expected.abs().max().item<double>();
  if (difference <= tolerance * std::max(largest, 1.0)) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "off by " << difference << " among values up to " << largest;
}

}  // namespace tarjuma::tests::reference
