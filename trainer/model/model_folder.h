#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "datasets/factors/factoring.h"
#include "datasets/vocabulary/vocabulary.h"
#include "trainer/model/options.h"
#include "trainer/model/parameters.h"

namespace tarjuma {

// A model folder holds these two files, the vocabulary, and any factors.
constexpr std::string_view kSettingsFile = "settings.json";
constexpr std::string_view kWeightsFile = "model.safetensors";

struct ModelSettings {
  ModelOptions model;
  int64_t parameters = 0;
  std::string weights_checksum;
  std::string vocabulary_hash;
  std::string factors_hash;
};

void write_model(const std::filesystem::path& folder, const ModelOptions& options,
                 const NamedTensors& weights, const Vocabulary& vocabulary,
                 const Factoring& factoring = {});
// The folder itself, or the model/ of a run. Throws InputError if it is neither.
std::filesystem::path find_model(const std::filesystem::path& given);
// Throws InputError unless all its files are whole and belong together.
ModelSettings check_model(const std::filesystem::path& folder);
void load_weights(const std::filesystem::path& folder, const Parameters& parameters);
// Leaves out whatever else is in `from`. Returns false if `to` holds that model already.
bool copy_model(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace tarjuma
