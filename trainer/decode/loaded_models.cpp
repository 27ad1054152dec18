#include "trainer/decode/loaded_models.h"

#include <fmt/ranges.h>

#include "support/error.h"
#include "support/files.h"
#include "trainer/model/model_folder.h"

namespace tarjuma {

Direction choose_direction(const fs::path& folder, const ModelOptions& model,
                           const Direction& wanted) {
  if (!model.has_decoder()) {
    throw InputError(
        "{}: is an encoder, and cannot translate. Add a stage with objectives = [\"mt\"]",
        folder.string());
  }
  std::vector<std::string> all;
  std::vector<Direction> fitting;
  for (const auto& [from, source_lengths] : model.reads) {
    for (const auto& [to, target_lengths] : model.writes) {
      if (from != to) all.push_back(fmt::format("--from {} --to {}", from, to));
      const bool fits =
          (wanted.from.empty() || wanted.from == from) && (wanted.to.empty() || wanted.to == to);
      if (fits && from != to) fitting.push_back({from, to});
    }
  }
  if (fitting.size() == 1) return fitting[0];
  if (model.translates(wanted.from, wanted.to)) return wanted;  // Denoising.
  throw InputError("{}: {}. It has learnt: {}", folder.string(),
                   fitting.empty() ? "has not learnt this direction" : "needs a direction",
                   all.empty() ? "no translation" : fmt::to_string(fmt::join(all, ", ")));
}

LoadedModels::LoadedModels(std::span<const fs::path> folders, Direction wanted,
                           const DeviceTraits& device)
    : vocabulary_(find_model(folders[0]) / kVocabularyFile),
      factoring_(Factoring::in_folder(find_model(folders[0]))),
      direction_(std::move(wanted)) {
  for (const fs::path& given : folders) {
    const fs::path folder = find_model(given);
    const ModelSettings settings = check_model(folder);
    direction_ = choose_direction(given, settings.model, direction_);
    if (!networks_.empty() &&
        (settings.vocabulary_hash != vocabulary_.hash() ||
         settings.factors_hash != Factoring::hash_of(find_model(folders[0])) ||
         settings.model.languages != options().languages ||
         settings.model.positions != options().positions)) {
      throw InputError(
          "{} and {} cannot work together: they need the same vocabulary, factors, languages and "
          "positions",
          folders[0].string(), given.string());
    }
    networks_.emplace_back(folder, settings.model, device);
  }
}

Ensemble LoadedModels::ensemble() const {
  std::vector<const Decodable*> models;
  for (const Network& network : networks_) models.push_back(&network.model);
  return Ensemble(std::move(models));
}

}  // namespace tarjuma
