#include "trainer/model/network.h"

#include <algorithm>

#include "trainer/devices/device.h"
#include "trainer/model/model_folder.h"
#include "trainer/model/safetensors.h"

namespace tarjuma {

Network::Network(const ModelOptions& options, at::Device place, at::ScalarType precision, Use use)
    : parameters(place, options.is_recurrent() ? at::kFloat : precision),
      owned(Model::declare(options, parameters)),
      model(*owned) {
  parameters.allocate(use);
}

Network::Network(const std::filesystem::path& folder, const ModelOptions& options,
                 const DeviceTraits& device)
    : Network(options, device.place, device.precision, Use::translating) {
  read_safetensors(folder / kWeightsFile, parameters.by_name(parameters.values()));
  parameters.update_operands();
  const auto pack = [&](const Parameter& matrix) {
    matrix.packed.set_data(device.backend->prepare_factor(matrix.factor(), device.packing));
  };
  for (const auto& [name, matrix] : parameters.hidden()) pack(matrix);
  pack(model.output().weight);
}

void Network::grow_from(const std::filesystem::path& folder, Key key) const {
  const ModelOptions before = check_model(folder).model;
  const std::vector<std::string>& languages = model.options().languages;
  if (before.decoder_layers == model.options().decoder_layers && before.languages == languages) {
    load_weights(folder, parameters);
    return;
  }
  const Network old(before, at::kCPU, at::kFloat, Use::translating);
  load_weights(folder, old.parameters);
  const NamedTensors learnt = old.parameters.by_name(old.parameters.values());
  parameters.initialise(key);
  for (const auto& [name, weight] : parameters.by_name(parameters.values())) {
    const bool copies_encoder = !before.has_decoder() && name.starts_with("decoder");
    const auto found = learnt.find(copies_encoder ? "en" + name.substr(2) : name);
    if (name == "languages") {
      for (int64_t row = 0; row < std::ssize(before.languages); ++row) {
        weight[std::ranges::find(languages, before.languages[row]) - languages.begin()].copy_(
            found->second[row]);
      }
    } else if (found != learnt.end()) {
      weight.copy_(found->second);
    }
  }
  parameters.update_operands();
}

}  // namespace tarjuma
