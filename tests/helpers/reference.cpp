#include "tests/helpers/reference.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/stack.h>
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

int32_t factor_at(const DeviceRows& rows, int64_t row, Factor factor) {
  return unpack_factor(factor, rows.factors.data_ptr<int32_t>()[row]);
}

// With true factors, if the model has them.
Tensor embed(const NamedTensors& weights, const std::string& table, const DeviceRows& rows,
             bool is_decoder, double scale) {
  Tensor tokens = weights.at(table).index_select(0, rows.tokens) * scale;
  if (!weights.contains("factors.stems")) return tokens;
  std::vector<Tensor> sums;
  for (int64_t row = 0; row < tokens.size(0); ++row) {
    const auto own = [&](const char* name, Factor factor) {
      return weights.at(name)[factor_at(rows, row, factor)];
    };
    const bool is_first = rows.positions.data_ptr<int32_t>()[row] == 0;
    sums.push_back(
        is_decoder
            ? weights.at(
                  "factors.target_tags")[is_first ? 0 : factor_at(rows, row - 1, Factor::tag)]
            : own("factors.stems", Factor::stem) + own("factors.tags", Factor::tag) +
                  own("factors.parts", Factor::part));
  }
  return tokens + at::stack(sums);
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
                          const DeviceBatch& batch, Objective objective, Tensor* states) {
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
    Tensor x = embed(weights, "tokens", rows, stack == "decoder",
                     is_pre_norm ? std::sqrt(options.width) : 1) +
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
  const Tensor last =
      run(causal && options.has_decoder() ? "decoder" : "encoder", batch, causal, encoded);
  if (states != nullptr) *states = last;
  return at::linear(last, weights.at("tokens"), weights.at("output_bias"))
      .index_select(0, batch.predicted);
}

Tensor lstm_logits(const NamedTensors& weights, const ModelOptions& options,
                   const DeviceBatch& batch, Tensor* states) {
  using State = std::pair<Tensor, Tensor>;
  const int64_t width = options.width;
  const auto table = [&](const char* name) { return options.tied_embeddings ? "tokens" : name; };
  const auto step = [&](const std::string& prefix, const Tensor& input_part, State& state) {
    auto& [hidden, cell] = state;
    const auto gates = (input_part + at::linear(hidden, weights.at(prefix + "recurrent"),
                                                weights.at(prefix + "bias")))
                           .chunk(4, 1);
    cell = gates[1].sigmoid() * cell + gates[0].sigmoid() * gates[2].tanh();
    return hidden = gates[3].sigmoid() * cell.tanh();
  };
  const auto drop = [&](const Tensor& x, int64_t site, const DeviceRows& rows, int64_t first_row) {
    return apply_mask(
        x, {static_cast<float>(options.dropout), static_cast<uint32_t>(site), rows.dropout_keys},
        first_row, 0);
  };
  const auto encode = [&](const std::string& prefix, const Tensor& x, State& state) {
    state.first = state.second = x.new_zeros({1, weights.at(prefix + "recurrent").size(1)});
    std::vector<Tensor> outs;
    for (const Tensor& row : x.split(1))
      outs.push_back(step(prefix, at::linear(row, weights.at(prefix + "input")), state));
    return at::cat(outs);
  };
  const Tensor sources = embed(weights, "tokens", batch.source, false, options.embedding_scale);
  const Tensor targets =
      embed(weights, table("decoder.tokens"), batch, true, options.embedding_scale) +
      weights.at("languages").index_select(0, batch.languages);
  const Tensor w_a = weights.at("keys_values").slice(0, 0, width);
  const Tensor w_c =
      at::cat({weights.at("keys_values").slice(0, width), weights.at("decoder.combine")}, 1);

  std::vector<Tensor> feeds;
  for (size_t s = 0; s + 1 < batch.host_offsets.size(); ++s) {
    const int64_t first = batch.source.host_offsets[s];
    Tensor memory = sources.slice(0, first, batch.source.host_offsets[s + 1]);
    std::vector<State> layers(options.layers);
    for (int64_t i = 0; i < options.layers; ++i) {
      const Tensor x = i == 0 ? memory : drop(memory, i - 1, batch.source, first);
      memory = encode(fmt::format("encoder.{}.", i), x, layers[i]);
      if (!options.bidirectional) continue;
      State other;
      memory = at::cat(
          {memory, encode(fmt::format("encoder.{}.backwards_", i), x.flip(0), other).flip(0)}, 1);
      layers[i] = {at::cat({layers[i].first, other.first}, 1),
                   at::cat({layers[i].second, other.second}, 1)};
    }
    Tensor feed = memory.new_zeros({1, width});
    for (int64_t row = batch.host_offsets[s]; row < batch.host_offsets[s + 1]; ++row) {
      Tensor x = at::cat({targets.narrow(0, row, 1), feed}, 1);
      for (int64_t i = 0; i < options.layers; ++i) {
        const std::string prefix = fmt::format("decoder.{}.", i);
        const Tensor& input = weights.at(prefix + "input");
        x = step(prefix,
                 i == 0 ? at::linear(x, at::cat({weights.at("decoder.embedded"), input}, 1))
                        : at::linear(drop(x, i - 1, batch, row), input),
                 layers[i]);
      }
      const Tensor context = x.mm(w_a).mm(memory.t()).softmax(1).mm(memory);
      feed = feeds.emplace_back(
          drop(at::linear(at::cat({context, x}, 1), w_c).tanh(), options.layers - 1, batch, row));
    }
  }
  *states = at::cat(feeds);
  return at::linear(*states, weights.at(table("output_weight")), weights.at("output_bias"));
}

Tensor tag_loss(const NamedTensors& weights, const DeviceRows& rows, const Tensor& states) {
  const Tensor logits =
      at::linear(0.1 * states + 0.9 * states.detach(), weights.at("factors.output.weight"),
                 weights.at("factors.output.bias"));
  Tensor loss = logits.new_zeros({});
  for (int64_t row = 0; row < logits.size(0); ++row) {
    if (const int32_t tag = factor_at(rows, row, Factor::tag); tag != kNoFactor)
      loss = loss - logits[row].log_softmax(0)[tag - 1];
  }
  return loss;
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
