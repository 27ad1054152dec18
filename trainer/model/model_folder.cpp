#include "trainer/model/model_folder.h"

#include <algorithm>
#include <vector>

#include "support/checksum.h"
#include "support/error.h"
#include "support/files.h"
#include "support/record.h"
#include "trainer/model/safetensors.h"

namespace tarjuma {
namespace {

constexpr RecordFormat kModelFormat{"tarjuma model", 2};

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lengths, mean, longest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FactorSizes, stems, tags, languages)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ModelOptions, type, layers, decoder_layers, heads,
                                                width, feed_forward, positions, dropout,
                                                attention_dropout, norm_epsilon, bidirectional,
                                                tied_embeddings, embedding_scale, vocabulary_size,
                                                languages, reads, writes, factors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ModelSettings, model, parameters, weights_checksum,
                                                vocabulary_hash, factors_hash)

void write_model(const fs::path& folder, const ModelOptions& options, const NamedTensors& weights,
                 const Vocabulary& vocabulary, const Factoring& factoring) {
  write_safetensors(folder / kWeightsFile, weights);
  write_file(folder / kVocabularyFile, vocabulary.bytes());
  factoring.write(folder);
  ModelSettings settings{.model = options,
                         .weights_checksum = file_checksum(folder / kWeightsFile),
                         .vocabulary_hash = vocabulary.hash(),
                         .factors_hash = Factoring::hash_of(folder)};
  for (const auto& [name, weight] : weights) settings.parameters += weight.numel();
  write_record(folder / kSettingsFile, kModelFormat, settings);
}

fs::path find_model(const fs::path& given) {
  for (const fs::path& folder : {given, given / "model"}) {
    if (fs::exists(folder / kSettingsFile)) return folder;
  }
  throw InputError("{}: is not a model folder, a checkpoint, or the folder of a finished run",
                   given.string());
}

ModelSettings check_model(const fs::path& folder) {
  auto settings = read_record(folder / kSettingsFile, kModelFormat).get<ModelSettings>();
  check_file(folder / kWeightsFile, settings.weights_checksum);
  check_file(folder / kVocabularyFile, settings.vocabulary_hash);
  if (Factoring::hash_of(folder) != settings.factors_hash) {
    throw InputError("{}: {} or {} is missing, damaged or from another model", folder.string(),
                     kFactorsFile, kTaggerFile);
  }
  return settings;
}

void load_weights(const fs::path& folder, const Parameters& parameters) {
  check_model(folder);
  read_safetensors(folder / kWeightsFile, parameters.by_name(parameters.values()));
  parameters.update_operands();
}

bool copy_model(const fs::path& from, const fs::path& to) {
  std::vector files{kSettingsFile, kWeightsFile, kVocabularyFile, kFactorsFile, kTaggerFile};
  std::erase_if(files, [&](std::string_view file) { return !fs::exists(from / file); });
  check_model(from);
  const auto is_there = [&](std::string_view file) {
    return fs::exists(to / file) && file_checksum(to / file) == file_checksum(from / file);
  };
  if (std::ranges::all_of(files, is_there)) return false;
  write_folder(to, [&](const fs::path& draft) {
    for (const std::string_view file : files) fs::copy_file(from / file, draft / file);
  });
  return true;
}

}  // namespace tarjuma
