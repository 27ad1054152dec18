#include "trainer/model/transformer.h"

#include <fmt/format.h>

#include <cmath>

#include "trainer/kernels/operations.h"

namespace tarjuma {
namespace {

enum Site : uint8_t { kEmbedding, kProbabilities, kAttention, kFeedForward, kSitesPerLayer };

double inverse_root(int64_t count) { return 1 / std::sqrt(static_cast<double>(count)); }

Affine declare_linear(Parameters& parameters, const std::string& name, int64_t in, int64_t out) {
  const Initial initial{Initial::uniform, inverse_root(in)};
  return {parameters.declare(name + ".weight", {out, in}, initial),
          parameters.declare(name + ".bias", {out}, initial)};
}

Affine declare_norm(Parameters& parameters, const std::string& name, int64_t width) {
  return {parameters.declare(name + ".weight", {width}, {Initial::constant, 1}),
          parameters.declare(name + ".bias", {width}, {Initial::constant, 0})};
}

Dropout dropout_at(size_t layer, Site site, double rate, const Tensor& keys, const Pass& pass) {
  return {pass.training ? static_cast<float>(rate) : 0,
          static_cast<uint32_t>(layer * kSitesPerLayer + site), keys};
}

}  // namespace

Transformer::Transformer(ModelOptions options, Parameters& parameters)
    : options_(std::move(options)) {
  const int64_t width = options_.width;
  const auto table = [&](const std::string& name, int64_t rows) {
    return parameters.declare(name, {rows, width}, {Initial::normal, inverse_root(width)});
  };
  tokens_ = table("tokens", options_.vocabulary_size);
  languages_ = table("languages", std::ssize(options_.languages));
  positions_ = table("encoder.positions", options_.positions);
  embedding_norm_ = declare_norm(parameters, "encoder.embedding_norm", width);
  for (int64_t index = 0; index < options_.layers; ++index) {
    const auto name = [&](const char* part) { return fmt::format("encoder.{}.{}", index, part); };
    layers_.push_back({
        .offset = parameters.length(),
        .query = declare_linear(parameters, name("query"), width, width),
        .key_value = declare_linear(parameters, name("key_value"), width, 2 * width),
        .attention_out = declare_linear(parameters, name("attention_out"), width, width),
        .attention_norm = declare_norm(parameters, name("attention_norm"), width),
        .expand = declare_linear(parameters, name("expand"), width, options_.feed_forward),
        .contract = declare_linear(parameters, name("contract"), options_.feed_forward, width),
        .feed_forward_norm = declare_norm(parameters, name("feed_forward_norm"), width),
    });
  }
  output_ = {tokens_, parameters.declare("output_bias", {options_.vocabulary_size},
                                         {Initial::uniform, inverse_root(width)})};
}

Tensor Transformer::encode(const DeviceBatch& batch, const Pass& pass) const {
  Tensor states = kernels::embed(
      {{tokens_, batch.tokens}, {positions_, batch.positions}, {languages_, batch.languages}});
  states =
      kernels::add_norm(states, {}, {}, embedding_norm_, static_cast<float>(options_.norm_epsilon));
  states = kernels::dropout(states,
                            dropout_at(0, kEmbedding, options_.dropout, batch.dropout_keys, pass));
  for (size_t index = 0; index < layers_.size(); ++index) {
    if (pass.on_gradients) {
      states.register_hook([notify = pass.on_gradients, offset = layers_[index].offset](
                               const Tensor& /*gradient*/) { notify(offset); });
    }
    states = apply_layer(index, states, batch, pass);
  }
  return pass.causal ? states.index_select(0, batch.predicted) : states;
}

Tensor Transformer::apply_layer(size_t index, const Tensor& states, const DeviceBatch& batch,
                                const Pass& pass) const {
  const Layer& layer = layers_[index];
  const auto epsilon = static_cast<float>(options_.norm_epsilon);
  // In the last layer, rows that are not predicted are needed only as keys and values. A causal
  // pass predicts nearly all of them.
  const bool is_pruned = index + 1 == layers_.size() && !pass.causal;
  const auto needed = [&](const Tensor& rows) {
    return is_pruned ? rows.index_select(0, batch.predicted) : rows;
  };
  const Tensor keys = needed(batch.dropout_keys);
  const auto dropout = [&](Site site, double rate) {
    return dropout_at(index, site, rate, keys, pass);
  };
  const AttentionLayout layout{.query_offsets = is_pruned ? batch.predicted_offsets : batch.offsets,
                               .key_offsets = batch.offsets,
                               .heads = options_.heads,
                               .causal = pass.causal,
                               .longest = batch.longest};

  Tensor x = needed(states);
  const Tensor queries = kernels::linear(x, layer.query);
  const Tensor attended =
      kernels::attention(queries, kernels::linear(states, layer.key_value), layout,
                         dropout(kProbabilities, options_.attention_dropout));
  x = kernels::add_norm(kernels::linear(attended, layer.attention_out), x,
                        dropout(kAttention, options_.dropout), layer.attention_norm, epsilon);
  const Tensor fed = kernels::linear(kernels::linear_gelu(x, layer.expand), layer.contract);
  return kernels::add_norm(fed, x, dropout(kFeedForward, options_.dropout), layer.feed_forward_norm,
                           epsilon);
}

int64_t Transformer::activations_per_token() const {
  const int64_t per_layer = 8 * options_.width + 2 * options_.feed_forward;
  return (options_.layers + 1) * per_layer;  // One more for embeddings and gradients in flight.
}

}  // namespace tarjuma
