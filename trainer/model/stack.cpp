#include "trainer/model/stack.h"

#include <fmt/format.h>

#include <cmath>

namespace tarjuma {
namespace {

using kernels::linear;
using kernels::Normed;

// A layer's sites are these plus four times its number. Attention to the source has a range apart.
enum Site : uint16_t {
  kEmbedding = 0,
  kProbabilities = 1,
  kAttention = 2,
  kFeedForward = 3,
  kSitesPerLayer = 4,
  kSourceProbabilities = 1 << 15,
  kSourceAttention = kSourceProbabilities + 1,
};

enum class Start : uint8_t { random, near_identity };

Affine declare_linear(Parameters& parameters, const std::string& name, int64_t in, int64_t out,
                      Start start = Start::random) {
  constexpr double kIdentity = 0.7;
  const Initial random{Initial::uniform, 1 / std::sqrt(static_cast<double>(in))};
  const Initial near_identity{Initial::uniform, (1 - kIdentity) * random.scale, kIdentity};
  return {parameters.declare_hidden(name + ".weight", {out, in},
                                    start == Start::random ? random : near_identity),
          parameters.declare(name + ".bias", {out}, random)};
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

Stack::Stack(Side side, ModelOptions options, SharedTables tables, Parameters& parameters)
    : options_(std::move(options)), tables_(std::move(tables)) {
  const bool is_decoder = side == Side::decoder;
  const std::string stack = is_decoder ? "decoder" : "encoder";
  const int64_t width = options_.width;
  const auto declare_attention = [&](const std::string& prefix, Start start) {
    return Attention{declare_linear(parameters, prefix + "query", width, width, start),
                     declare_linear(parameters, prefix + "key_value", width, 2 * width, start),
                     declare_linear(parameters, prefix + "attention_out", width, width, start),
                     declare_norm(parameters, prefix + "attention_norm", width)};
  };
  // The decoder then looks at like pieces and places from the first, and learns to align sooner.
  const Start to_source = options_.is_pre_norm() ? Start::near_identity : Start::random;
  positions_ = parameters.declare(
      stack + ".positions", {options_.positions, width},
      options_.is_pre_norm() ? Initial{Initial::sinusoids, 1}
                             : Initial{Initial::normal, 1 / std::sqrt(static_cast<double>(width))});
  embedding_norm_ = declare_norm(parameters, stack + ".embedding_norm", width);
  for (int64_t index = 0; index < (is_decoder ? options_.decoder_layers : options_.layers);
       ++index) {
    const std::string prefix = fmt::format("{}.{}.", stack, index);
    layers_.push_back({
        .offset = parameters.length(),
        .own = declare_attention(prefix, Start::random),
        .source = is_decoder ? declare_attention(prefix + "source_", to_source) : Attention(),
        .expand = declare_linear(parameters, prefix + "expand", width, options_.feed_forward),
        .contract = declare_linear(parameters, prefix + "contract", options_.feed_forward, width),
        .feed_forward_norm = declare_norm(parameters, prefix + "feed_forward_norm", width),
    });
  }
}

std::vector<Lookup> Stack::lookups_for(const DeviceRows& rows) const {
  // No norm precedes a pre-norm stack's residual, so tokens are scaled to the size of positions.
  const float scale = options_.is_pre_norm() ? std::sqrt(static_cast<float>(options_.width)) : 1;
  return {{tables_.tokens, rows.tokens, scale},
          {positions_, rows.positions},
          {tables_.languages, rows.languages}};
}

Tensor Stack::run(const std::vector<Lookup>& lookups, const Tensor& dropout_keys,
                  const Context& context, const Pass& pass) const {
  Normed states = embed(lookups, dropout_keys, pass);
  for (size_t index = 0; index < layers_.size(); ++index) {
    pass.announce_at(states.out, layers_[index].offset);
    states = apply_layer(index, std::move(states), dropout_keys, context, pass);
  }
  return states.out;
}

Tensor Stack::source_keys_values(size_t layer, const Tensor& encoded) const {
  return linear(encoded, layers_[layer].source.key_value);
}

Normed Stack::embed(const std::vector<Lookup>& lookups, const Tensor& dropout_keys,
                    const Pass& pass) const {
  const Tensor sum = kernels::embed(lookups);
  const Dropout dropout = dropout_at(0, kEmbedding, options_.dropout, dropout_keys, pass);
  if (options_.is_pre_norm()) return add_norm(sum, {}, dropout, embedding_norm_);
  const Tensor out = kernels::dropout(add_norm(sum, {}, {}, embedding_norm_).out, dropout);
  return {out, out};
}

Normed Stack::apply_layer(size_t index, Normed states, Tensor dropout_keys, const Context& context,
                          const Pass& pass) const {
  const Layer& layer = layers_[index];
  const Tensor all_rows = states.out;
  if (index + 1 == layers_.size() && context.wanted_rows.defined()) {
    const auto wanted = [&](const Tensor& rows) {
      return rows.index_select(0, context.wanted_rows);
    };
    states.out = wanted(states.out);
    states.residual = options_.is_pre_norm() ? wanted(states.residual) : states.out;
    dropout_keys = wanted(dropout_keys);
  }
  const auto probabilities = [&](Site site) {
    return dropout_at(index, site, options_.attention_dropout, dropout_keys, pass);
  };
  const auto add = [&](const Tensor& x, Site site, const Affine& norm) {
    states = add_norm(x, states.residual,
                      dropout_at(index, site, options_.dropout, dropout_keys, pass), norm);
  };

  const Tensor queries = linear(states.out, layer.own.query);
  Tensor attended = context.attend_to_own(index, queries, linear(all_rows, layer.own.key_value),
                                          probabilities(kProbabilities));
  add(linear(attended, layer.own.out), kAttention, layer.own.norm);
  if (context.attend_to_source) {
    attended = context.attend_to_source(index, linear(states.out, layer.source.query),
                                        probabilities(kSourceProbabilities));
    add(linear(attended, layer.source.out), kSourceAttention, layer.source.norm);
  }
  add(linear(kernels::linear_gelu(states.out, layer.expand), layer.contract), kFeedForward,
      layer.feed_forward_norm);
  return states;
}

Normed Stack::add_norm(const Tensor& x, const Tensor& residual, const Dropout& dropout,
                       const Affine& norm) const {
  const auto epsilon = static_cast<float>(options_.norm_epsilon);
  if (options_.is_pre_norm())
    return kernels::add_norm_keeping_sum(x, residual, dropout, norm, epsilon);
  const Tensor out = kernels::add_norm(x, residual, dropout, norm, epsilon);
  return {out, out};
}

}  // namespace tarjuma
