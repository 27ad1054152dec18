#include "trainer/model/lstm.h"

#include <ATen/ops/cat.h>
#include <fmt/format.h>

#include "trainer/kernels/operations.h"

namespace tarjuma {
namespace {

Tensor side_by_side(const std::vector<Tensor>& parts) {
  return parts.size() == 1 ? parts[0] : at::cat(parts, 1);
}

}  // namespace

// Both of the attention's products with the source, W_a's and the context's half of W_c, are moved
// out of the steps: they make its keys and its values.
Lstm::Lstm(ModelOptions options, Parameters& parameters) : Model(std::move(options), parameters) {
  const int64_t width = options_.width;
  const auto declare = [&](const std::string& name, std::vector<int64_t> shape) {
    return parameters.declare(name, std::move(shape), {Initial::uniform, 0.1});
  };
  const auto declare_hidden = [&](const std::string& name, std::vector<int64_t> shape) {
    return parameters.declare_hidden(name, std::move(shape), {Initial::uniform, 0.1});
  };
  const auto declare_layer = [&](const std::string& prefix, int64_t units) {
    return kernels::LstmLayer{declare_hidden(prefix + "input", {4 * units, width}),
                              declare_hidden(prefix + "recurrent", {4 * units, units}),
                              declare(prefix + "bias", {4 * units})};
  };
  const auto declare_table = [&](const std::string& name) {
    if (options_.tied_embeddings && source_tokens_.value.defined()) return source_tokens_;
    return declare(name, {options_.vocabulary_size, width});
  };

  languages_ = parameters.declare("languages", {std::ssize(options_.languages), width},
                                  {Initial::constant, 0});
  source_tokens_ = declare_table("tokens");
  for (int64_t layer = 0; layer < options_.layers; ++layer) {
    const int64_t units = options_.bidirectional ? width / 2 : width;
    encoder_.push_back({declare_layer(fmt::format("encoder.{}.", layer), units)});
    if (options_.bidirectional)
      encoder_.back().push_back(declare_layer(fmt::format("encoder.{}.backwards_", layer), units));
  }
  keys_values_ = declare_hidden("keys_values", {2 * width, width});
  decoder_offset_ = parameters.length();
  target_tokens_ = declare_table("decoder.tokens");
  decoder_.embedded = declare_hidden("decoder.embedded", {4 * width, width});
  for (int64_t layer = 0; layer < options_.layers; ++layer) {
    decoder_.layers.push_back(declare_layer(fmt::format("decoder.{}.", layer), width));
  }
  decoder_.combine = declare_hidden("decoder.combine", {width, width});
  output_offset_ = parameters.length();
  output_ = {declare_table("output_weight"), declare("output_bias", {options_.vocabulary_size})};
}

Tensor Lstm::read(Objective /*objective*/, const DeviceBatch& batch, const Pass& pass) const {
  const auto [attended, last] = encode(batch, pass);
  pass.announce_at(attended.keys_values, decoder_offset_);
  std::vector lookups = target_lookups(batch.tokens, batch.languages);
  factors_.add_for_decoder(batch, lookups);
  Tensor states = kernels::FeedingDecoder(decoder_).run(kernels::embed(lookups), attended, last,
                                                        {batch.host_offsets, batch.tokens.device()},
                                                        dropout_at(0, batch, pass));
  pass.announce_at(states, output_offset_);
  return states;
}

Lstm::Encoded Lstm::encode(const DeviceBatch& batch, const Pass& pass) const {
  const DeviceRows& source = batch.source;
  std::vector<Steps> directions;
  while (directions.size() < encoder_[0].size())
    directions.emplace_back(source.host_offsets, source.tokens.device(),
                            /*backwards=*/!directions.empty());
  std::vector<Lookup> lookups{
      {source_tokens_, source.tokens, static_cast<float>(options_.embedding_scale)}};
  factors_.add_for_encoder(source, lookups);
  Tensor rows = kernels::embed(lookups);
  kernels::LstmStates last;
  for (size_t layer = 0; layer < encoder_.size(); ++layer) {
    if (layer > 0) rows = kernels::dropout(rows, dropout_at(layer - 1, source, pass));
    std::vector<Tensor> outs;
    std::vector<Tensor> hiddens;
    std::vector<Tensor> cells;
    for (size_t way = 0; way < directions.size(); ++way) {
      const kernels::LstmOutput out = kernels::lstm(rows, encoder_[layer][way], directions[way]);
      outs.push_back(out.rows);
      hiddens.push_back(out.last[0]);
      cells.push_back(out.last[1]);
    }
    rows = side_by_side(outs);
    last.insert(last.end(), {side_by_side(hiddens), side_by_side(cells)});
  }
  return {{kernels::project(rows, keys_values_), source.offsets.slice(0, 0, -1),
           source.offsets.diff(), batch.longest},
          last};
}

std::vector<Lookup> Lstm::target_lookups(const Tensor& tokens, const Tensor& languages) const {
  return {{target_tokens_, tokens, static_cast<float>(options_.embedding_scale)},
          {languages_, languages}};
}

Dropout Lstm::dropout_at(size_t site, const DeviceRows& rows, const Pass& pass) const {
  return {pass.training ? static_cast<float>(options_.dropout) : 0, static_cast<uint32_t>(site),
          rows.dropout_keys};
}

// A layer's gates, its states and their gradients, and its output; and then the attention.
int64_t Lstm::activations_per_token() const {
  return (9 * options_.layers + 10) * options_.width + options_.positions;
}

class Lstm::Stepping : public Decoding {
 public:
  Stepping(const Lstm& model, std::span<const Prompt> prompts, bool tracks_coverage)
      : model_(model),
        place_(model.languages_.value.device()),
        decoder_(model.decoder_),
        tagging_(model.factors_, prompts) {
    Batch batch;
    std::vector<int32_t> languages;
    for (const Prompt& prompt : prompts) {
      batch.source.append(prompt.source, Key(0));
      languages.push_back(prompt.language);
    }
    languages_ = send(languages, place_);
    encoded_ = model.encode({batch, place_}, {});
    const Tensor like = encoded_.last[0];
    encoded_.last.push_back(like.new_zeros(like.sizes()));
    if (tracks_coverage) coverage_ = like.new_zeros({std::ssize(prompts), batch.longest()});
  }

  Tensor step(std::span<const int32_t> parents, std::span<const Token> tokens) override {
    auto& [attended, states] = encoded_;
    const Tensor rows = send(parents, place_);
    for (Tensor& state : states) state = state.index_select(0, rows);
    for (Tensor* by_row : {&attended.first, &attended.count, &languages_, &coverage_}) {
      if (by_row->defined()) *by_row = by_row->index_select(0, rows);
    }
    std::vector lookups = model_.target_lookups(send(tokens, place_), languages_);
    tagging_.add_lookup(rows, lookups);
    decoder_.step(kernels::embed(lookups), attended, states, coverage_);
    tagging_.choose(states.back());
    return kernels::linear(states.back(), model_.output_);
  }

  Tensor coverage() const override { return coverage_; }

 private:
  const Lstm& model_;
  at::Device place_;
  kernels::FeedingDecoder decoder_;
  FactorTables::Tagging tagging_;
  Encoded encoded_;  // By row, with the decoder's latest states.
  Tensor languages_;
  Tensor coverage_;
};

std::unique_ptr<Decoding> Lstm::start(std::span<const Prompt> prompts, bool tracks_coverage) const {
  return std::make_unique<Stepping>(*this, prompts, tracks_coverage);
}

}  // namespace tarjuma
