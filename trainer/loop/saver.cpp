#include "trainer/loop/saver.h"

#include <chrono>

#include "trainer/devices/host_memory.h"
#include "trainer/loop/checkpoints.h"
#include "trainer/model/model_folder.h"
#include "trainer/model/safetensors.h"

namespace tarjuma {

Saver::Saver(const Job& job, const ModelOptions& model, const Optimiser& optimiser,
             const Metrics& metrics)
    : job_(job), model_(model), metrics_(metrics), live_{optimiser.result(), optimiser.state()} {}

void Saver::start(const StageState& state) {
  finish();
  if (!copy_) make_copy_if_it_fits();
  if (!copy_) {
    write(state, live_);
    return;
  }
  for (const auto& [name, tensor] : live_.weights) copy_->weights.at(name).copy_(tensor);
  for (const auto& [name, tensor] : live_.optimiser) copy_->optimiser.at(name).copy_(tensor);
  writing_ = std::async(std::launch::async, [this, state, &copy = *copy_] { write(state, copy); });
}

void Saver::check() {
  if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
    finish();
}

void Saver::finish() {
  if (writing_.valid()) writing_.get();
}

void Saver::make_copy_if_it_fits() {
  int64_t bytes = 0;
  for (const NamedTensors* tensors : {&live_.weights, &live_.optimiser}) {
    for (const auto& [name, tensor] : *tensors) bytes += static_cast<int64_t>(tensor.nbytes());
  }
  const DeviceTraits& device = job_.device.traits;
  const int64_t room = device.place.is_cpu() ? device.memory_limit - job_.device.peak_memory()
                                             : available_host_memory();
  if (2 * bytes > room) return;
  Tensors& copy = copy_.emplace(live_);
  for (NamedTensors* tensors : {&copy.weights, &copy.optimiser}) {
    for (auto& [name, tensor] : *tensors) tensor = tensor.new_empty(tensor.sizes(), at::kCPU);
  }
}

void Saver::write(const StageState& state, const Tensors& tensors) const {
  metrics_.sync();
  Checkpoints(job_.folder).save(state, job_.recipe, [&](const fs::path& folder) {
    write_model(folder, model_, tensors.weights, job_.data.vocabulary, job_.data.factoring);
    write_safetensors(folder / kOptimiserFile, tensors.optimiser);
  });
}

}  // namespace tarjuma
