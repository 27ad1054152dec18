#include <c10/util/FunctionRef.h>

#include <numeric>

#include "trainer/model/transformer.h"

namespace tarjuma {

// Keys and values are written once and never moved. Each row has a list of its own among them,
// and all rows of a prompt share those of its source.
class Transformer::CachedDecoding : public Decoding {
 public:
  CachedDecoding(const Transformer& model, std::span<const Prompt> prompts, bool tracks_coverage)
      : model_(model),
        place_(model.output_.weight.value.device()),
        tagging_(model.factors_, prompts),
        prompts_(prompts.size()) {
    Batch batch;
    for (const Prompt& prompt : prompts) {
      batch.source.append(prompt.source, Key(0));
      languages_.push_back(prompt.language);
    }
    std::ranges::iota(prompts_, 0);
    source_offsets_ = batch.source.offsets;
    longest_source_ = batch.longest();
    const Tensor encoded = model.encode_source({batch, place_}, {});
    for (int64_t layer = 0; layer < model.options_.decoder_layers; ++layer) {
      source_caches_.push_back(model.decoder_->source_keys_values(layer, encoded));
      own_caches_.push_back(encoded.new_empty(source_caches_.back().sizes()));
    }
    if (tracks_coverage)
      coverage_ = encoded.new_zeros({std::ssize(prompts), longest_source_}, at::kFloat);
  }

  Tensor step(std::span<const int32_t> parents, std::span<const Token> tokens) override {
    follow(parents);
    const int64_t heads = model_.options_.heads;
    const StepLayout own{.first = by_row([&](int32_t row) { return row * length_; }),
                         .count = by_row([&](int32_t /*row*/) { return length_; }),
                         .index = send(slots_, place_),
                         .longest = length_,
                         .heads = heads};
    StepLayout source{.first = by_row([&](int32_t row) { return source_offsets_[prompts_[row]]; }),
                      .count = by_row([&](int32_t row) { return source_length(prompts_[row]); }),
                      .longest = longest_source_,
                      .heads = heads};
    const Context context{[&](size_t layer, const Tensor& queries, const Tensor& keys_values,
                              const Dropout& /*none*/) {
                            return kernels::attention_step(queries, remember(layer, keys_values),
                                                           own);
                          },
                          [&](size_t layer, const Tensor& queries, const Dropout& /*none*/) {
                            if (layer + 1 == source_caches_.size()) source.coverage = coverage_;
                            return kernels::attention_step(queries, source_caches_[layer], source);
                          }};
    const DeviceRows rows{
        .tokens = send(tokens, place_),
        .positions = by_row([&](int32_t /*row*/) { return length_ - 1; }),
        .languages = by_row([&](int32_t row) { return languages_[prompts_[row]]; })};
    std::vector lookups = model_.decoder_->lookups_for(rows);
    tagging_.add_lookup(send(parents, place_), lookups);
    const Tensor states = model_.decoder_->run(lookups, {}, context, {});
    tagging_.choose(states);
    return kernels::linear(states, model_.output_).to(at::kFloat);
  }

  Tensor coverage() const override { return coverage_; }

 private:
  // Gives each row its parent's past, and a fresh slot.
  void follow(std::span<const int32_t> parents) {
    std::vector<int32_t> prompts;
    std::vector<int32_t> slots;
    for (const int32_t parent : parents) {
      prompts.push_back(prompts_[parent]);
      const auto past = slots_.begin() + int64_t{parent} * length_;
      slots.insert(slots.end(), past, past + length_);
      slots.push_back(slots_used_++);
    }
    prompts_ = std::move(prompts);
    slots_ = std::move(slots);
    ++length_;
    if (coverage_.defined()) coverage_ = coverage_.index_select(0, send(parents, place_));
  }

  const Tensor& remember(size_t layer, const Tensor& keys_values) {
    Tensor& cache = own_caches_[layer];
    if (cache.size(0) < slots_used_) cache.resize_({2 * int64_t{slots_used_}, cache.size(1)});
    cache.slice(0, slots_used_ - keys_values.size(0), slots_used_).copy_(keys_values);
    return cache;
  }

  int32_t source_length(int32_t prompt) const {
    return source_offsets_[prompt + 1] - source_offsets_[prompt];
  }

  Tensor by_row(c10::function_ref<int32_t(int32_t row)> value_of) const {
    std::vector<int32_t> values;
    for (int32_t row = 0; row < std::ssize(prompts_); ++row) values.push_back(value_of(row));
    return send(values, place_);
  }

  const Transformer& model_;
  at::Device place_;
  FactorTables::Tagging tagging_;
  std::vector<int32_t> languages_;  // By prompt.
  std::vector<int32_t> source_offsets_;
  int64_t longest_source_ = 0;
  std::vector<Tensor> source_caches_;  // By layer.
  std::vector<Tensor> own_caches_;

  std::vector<int32_t> prompts_;  // By row.
  std::vector<int32_t> slots_;    // [rows, length]
  int32_t length_ = 0;
  int32_t slots_used_ = 0;
  Tensor coverage_;  // From the last layer.
};

std::unique_ptr<Decoding> Transformer::start(std::span<const Prompt> prompts,
                                             bool tracks_coverage) const {
  return std::make_unique<CachedDecoding>(*this, prompts, tracks_coverage);
}

}  // namespace tarjuma
