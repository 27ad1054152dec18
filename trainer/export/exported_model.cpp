#include "trainer/export/exported_model.h"

#include <algorithm>
#include <utility>

#include "support/error.h"
#include "support/files.h"
#include "trainer/model/model_folder.h"

namespace tarjuma {
namespace {

ModelOptions exportable_options(const fs::path& folder) {
  const ModelSettings settings = check_model(folder);
  if (settings.model.is_recurrent()) {
    throw InputError("{}: is an LSTM, and neither transformers nor CTranslate2 has one",
                     folder.string());
  }
  if (!settings.factors_hash.empty()) {
    throw InputError("{}: has factors, and other tools cannot add them to text or take them off",
                     folder.string());
  }
  return settings.model;
}

}  // namespace

ExportedModel::ExportedModel(const fs::path& given)
    : folder_(find_model(given)),
      network_(exportable_options(folder_), at::kCPU, at::kFloat, Use::translating),
      vocabulary_(folder_ / kVocabularyFile),
      weights_(network_.parameters.by_name(network_.parameters.values())) {
  load_weights(folder_, network_.parameters);
}

Tensor ExportedModel::positions_for(const std::string& stack, const std::string& language) const {
  const std::vector<std::string>& languages = options().languages;
  return weights_.at(stack + ".positions")
      .add(weights_.at("languages")[std::ranges::find(languages, language) - languages.begin()]);
}

std::vector<Token> ExportedModel::banned_pieces() const {
  std::vector<Token> banned;
  for (Token piece = 0; piece < vocabulary_.size(); ++piece) {
    if (!vocabulary_.is_printable(piece) && piece != vocabulary_.end_of_sentence())
      banned.push_back(piece);
  }
  return banned;
}

std::vector<ExportedModel::Layer> ExportedModel::layers_of(const std::string& stack) const {
  const bool is_decoder = stack == "decoder";
  std::string before = stack + ".embedding_norm";
  const auto norm_of_block = [&](const std::string& after) {
    return options().is_pre_norm() ? std::exchange(before, after) : after;
  };
  std::vector<Layer> layers(is_decoder ? options().decoder_layers : options().layers);
  for (size_t index = 0; index < layers.size(); ++index) {
    const std::string prefix = fmt::format("{}.{}.", stack, index);
    layers[index] = {prefix, norm_of_block(prefix + "attention_norm"),
                     is_decoder ? norm_of_block(prefix + "source_attention_norm") : "",
                     norm_of_block(prefix + "feed_forward_norm")};
  }
  return layers;
}

std::string ExportedModel::outer_norm(const std::string& stack) const {
  return options().is_pre_norm() ? layers_of(stack).back().prefix + "feed_forward_norm"
                                 : stack + ".embedding_norm";
}

}  // namespace tarjuma
