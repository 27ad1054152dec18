#include "trainer/model/factor_tables.h"

#include <algorithm>
#include <utility>

#include "datasets/factors/factor_ids.h"
#include "trainer/kernels/operations.h"

namespace tarjuma {
namespace {

Tensor ids_of(Factor factor, const DeviceRows& rows) {
  return rows.factors.bitwise_right_shift(field_of(factor).shift)
      .bitwise_and(field_of(factor).mask);
}

}  // namespace

// All start at zero, so the model starts as it would without them. They are not scaled as pieces
// are: a few rows stand beside most pieces, and would soon drown them.
FactorTables::FactorTables(const ModelOptions& options, Parameters& parameters) {
  const auto& [stems, tags, languages] = options.factors;
  if (languages.empty()) return;
  for (const std::string& language : options.languages)
    is_factored_.push_back(std::ranges::contains(languages, language) ? 1 : 0);
  const auto declare = [&](const std::string& name, std::vector<int64_t> shape) {
    return parameters.declare("factors." + name, std::move(shape), {Initial::constant, 0});
  };
  const int64_t width = options.width;
  source_ = {declare("stems", {stems, width}), declare("tags", {tags, width}),
             declare("parts", {kWordParts, width})};
  target_tags_ = declare("target_tags", {tags, width});
  tag_output_ = {declare("output.weight", {tags - 1, width}), declare("output.bias", {tags - 1})};
}

void FactorTables::add_for_encoder(const DeviceRows& rows, std::vector<Lookup>& lookups) const {
  for (size_t factor = 0; factor < source_.size(); ++factor)
    lookups.push_back({source_[factor], ids_of(kFactors.at(factor), rows)});
}

void FactorTables::add_for_decoder(const DeviceRows& rows, std::vector<Lookup>& lookups) const {
  if (empty()) return;
  const Tensor earlier =
      ids_of(Factor::tag, rows).roll(1).masked_fill(rows.positions.eq(0), kNoFactor);
  lookups.push_back({target_tags_, earlier});
}

// Less one, a row with no tag has no target.
Tensor FactorTables::learn_tags(const Tensor& states, const DeviceRows& rows) const {
  if (empty()) return states;
  // Tags need no source, so at their full weight they hold back the learning of attention.
  constexpr double kShare = 0.1;
  return kernels::also_predict(states, tag_output_, {ids_of(Factor::tag, rows).sub(1)}, kShare);
}

FactorTables::Tagging::Tagging(const FactorTables& tables, std::span<const Prompt> prompts)
    : tables_(tables) {
  if (tables.empty()) return;
  std::vector<int32_t> is_factored;
  for (const Prompt& prompt : prompts) is_factored.push_back(tables.is_factored_[prompt.language]);
  is_factored_ = send(is_factored, tables.target_tags_.value.device());
  tags_ = is_factored_.new_full(is_factored_.sizes(), kNoFactor);
}

void FactorTables::Tagging::add_lookup(const Tensor& parents, std::vector<Lookup>& lookups) {
  if (tables_.empty()) return;
  is_factored_ = is_factored_.index_select(0, parents);
  tags_ = tags_.index_select(0, parents);
  lookups.push_back({tables_.target_tags_, tags_});
}

void FactorTables::Tagging::choose(const Tensor& states) {
  if (tables_.empty() || !std::exchange(has_piece_, true)) return;
  tags_ =
      kernels::linear(states, tables_.tag_output_).argmax(1).add(1).to(at::kInt).mul(is_factored_);
}

}  // namespace tarjuma
