#include "trainer/model/transformer.h"

#include <algorithm>
#include <cmath>

namespace tarjuma {
namespace {

double inverse_root(int64_t count) { return 1 / std::sqrt(static_cast<double>(count)); }

SharedTables declare_tables(const ModelOptions& options, Parameters& parameters) {
  const Initial initial{Initial::normal, inverse_root(options.width)};
  return {parameters.declare("tokens", {options.vocabulary_size, options.width}, initial),
          parameters.declare("languages", {std::ssize(options.languages), options.width}, initial)};
}

}  // namespace

Transformer::Transformer(ModelOptions options, Parameters& parameters)
    : options_(std::move(options)),
      tables_(declare_tables(options_, parameters)),
      encoder_(Side::encoder, options_, tables_, parameters),
      decoder_(options_.has_decoder()
                   ? std::make_unique<Stack>(Side::decoder, options_, tables_, parameters)
                   : nullptr),
      output_{tables_.tokens,
              parameters.declare("output_bias", {options_.vocabulary_size},
                                 {Initial::uniform, inverse_root(options_.width)})} {}

Context Transformer::within(const DeviceRows& rows, int64_t longest, bool causal) const {
  const AttentionLayout layout{rows.offsets, rows.offsets, options_.heads, causal, longest};
  return {.attend_to_own = [layout](size_t /*layer*/, const Tensor& queries,
                                    const Tensor& keys_values, const Dropout& dropout) {
    return kernels::attention(queries, keys_values, layout, dropout);
  }};
}

Tensor Transformer::fill_in(const DeviceBatch& batch, const Pass& pass) const {
  const auto attend = [&](size_t layer, const Tensor& queries, const Tensor& keys_values,
                          const Dropout& dropout) {
    const bool is_last = static_cast<int64_t>(layer) + 1 == options_.layers;
    return kernels::attention(queries, keys_values,
                              {is_last ? batch.predicted_offsets : batch.offsets, batch.offsets,
                               options_.heads, false, batch.longest},
                              dropout);
  };
  return encoder_.run(batch, {.attend_to_own = attend, .wanted_rows = batch.predicted}, pass);
}

Tensor Transformer::continue_text(const DeviceBatch& batch, const Pass& pass) const {
  const Stack& stack = decoder_ ? *decoder_ : encoder_;
  return stack.run(batch, within(batch, batch.longest, /*causal=*/true), pass)
      .index_select(0, batch.predicted);
}

Tensor Transformer::encode_source(const DeviceBatch& batch, const Pass& pass) const {
  return encoder_.run(batch.source, within(batch.source, batch.longest, /*causal=*/false), pass);
}

Tensor Transformer::translate(const DeviceBatch& batch, const Pass& pass) const {
  const Tensor encoded = encode_source(batch, pass);
  const AttentionLayout layout{batch.offsets, batch.source.offsets, options_.heads, false,
                               batch.longest};
  Context context = within(batch, batch.longest, /*causal=*/true);
  context.attend_to_source = [&](size_t layer, const Tensor& queries, const Dropout& dropout) {
    return kernels::attention(queries, decoder_->source_keys_values(layer, encoded), layout,
                              dropout);
  };
  return decoder_->run(batch, context, pass);
}

int64_t Transformer::activations_per_token() const {
  const int64_t width = options_.width;
  const int64_t per_layer = 8 * width + 2 * options_.feed_forward;
  // One layer more, for embeddings and for gradients in flight.
  return std::max((options_.layers + 1) * per_layer + options_.decoder_layers * 2 * width,
                  options_.decoder_layers * (per_layer + 4 * width) + per_layer);
}

}  // namespace tarjuma
