#include "trainer/model/transformer.h"

#include <algorithm>
#include <cmath>

namespace tarjuma {
namespace {

double inverse_root(int64_t count) { return 1 / std::sqrt(static_cast<double>(count)); }

SharedTables declare_tables(const ModelOptions& options, Parameters& parameters) {
  const Initial initial{Initial::normal, inverse_root(options.width)};
  // With pre-norm, larger ones would make the tied output begin by repeating its input.
  const Initial tokens{Initial::normal, (options.is_pre_norm() ? 0.4 : 1) * initial.scale};
  return {parameters.declare("tokens", {options.vocabulary_size, options.width}, tokens),
          parameters.declare("languages", {std::ssize(options.languages), options.width}, initial)};
}

}  // namespace

Transformer::Transformer(ModelOptions options, Parameters& parameters)
    : Model(std::move(options), parameters),
      tables_(declare_tables(options_, parameters)),
      encoder_(Side::encoder, options_, tables_, parameters),
      decoder_(options_.has_decoder()
                   ? std::make_unique<Stack>(Side::decoder, options_, tables_, parameters)
                   : nullptr),
      output_{tables_.tokens,
              parameters.declare("output_bias", {options_.vocabulary_size},
                                 {Initial::uniform, inverse_root(options_.width)})} {}

Tensor Transformer::read(Objective objective, const DeviceBatch& batch, const Pass& pass) const {
  if (has_source(objective)) return translate(batch, pass);
  return objective == Objective::clm ? continue_text(batch, pass) : fill_in(batch, pass);
}

Tensor Transformer::run_encoder(const DeviceRows& rows, const Context& context,
                                const Pass& pass) const {
  std::vector lookups = encoder_.lookups_for(rows);
  factors_.add_for_encoder(rows, lookups);
  return encoder_.run(lookups, rows.dropout_keys, context, pass);
}

Tensor Transformer::run_decoder(const DeviceRows& rows, const Context& context,
                                const Pass& pass) const {
  std::vector lookups = decoder_->lookups_for(rows);
  factors_.add_for_decoder(rows, lookups);
  return decoder_->run(lookups, rows.dropout_keys, context, pass);
}

Context Transformer::within(const DeviceRows& rows, bool causal) const {
  const AttentionLayout layout{rows.offsets, rows.offsets, options_.heads, causal};
  return {.attend_to_own = [layout](size_t /*layer*/, const Tensor& queries,
                                    const Tensor& keys_values, const Dropout& dropout) {
    return kernels::attention(queries, keys_values, layout, dropout);
  }};
}

Tensor Transformer::fill_in(const DeviceBatch& batch, const Pass& pass) const {
  const auto attend = [&](size_t layer, const Tensor& queries, const Tensor& keys_values,
                          const Dropout& dropout) {
    const bool is_last = static_cast<int64_t>(layer) + 1 == options_.layers;
    return kernels::attention(
        queries, keys_values,
        {is_last ? batch.predicted_offsets : batch.offsets, batch.offsets, options_.heads, false},
        dropout);
  };
  return run_encoder(batch, {.attend_to_own = attend, .wanted_rows = batch.predicted}, pass);
}

Tensor Transformer::continue_text(const DeviceBatch& batch, const Pass& pass) const {
  const Context context = within(batch, /*causal=*/true);
  return (decoder_ ? run_decoder(batch, context, pass) : run_encoder(batch, context, pass))
      .index_select(0, batch.predicted);
}

Tensor Transformer::encode_source(const DeviceBatch& batch, const Pass& pass) const {
  return run_encoder(batch.source, within(batch.source, /*causal=*/false), pass);
}

Tensor Transformer::translate(const DeviceBatch& batch, const Pass& pass) const {
  const Tensor encoded = encode_source(batch, pass);
  const AttentionLayout layout{batch.offsets, batch.source.offsets, options_.heads, false};
  Context context = within(batch, /*causal=*/true);
  context.attend_to_source = [&](size_t layer, const Tensor& queries, const Dropout& dropout) {
    return kernels::attention(queries, decoder_->source_keys_values(layer, encoded), layout,
                              dropout);
  };
  return run_decoder(batch, context, pass);
}

int64_t Transformer::activations_per_token() const {
  const int64_t width = options_.width;
  const int64_t per_layer = 8 * width + 2 * options_.feed_forward;
  // One layer more, for embeddings and for gradients in flight.
  return std::max((options_.layers + 1) * per_layer + options_.decoder_layers * 2 * width,
                  options_.decoder_layers * (per_layer + 4 * width) + per_layer);
}

}  // namespace tarjuma
