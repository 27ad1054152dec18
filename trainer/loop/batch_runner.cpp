#include "trainer/loop/batch_runner.h"

#include <ATen/ops/zeros.h>

#include "trainer/objectives/losses.h"

namespace tarjuma {

BatchRunner::BatchRunner(const Model& model, Device& device, double label_smoothing)
    : model_(model),
      device_(device),
      label_smoothing_(label_smoothing),
      score_(at::zeros({kScoreColumns}, at::TensorOptions(device.traits.place))) {}

void BatchRunner::learn(Objective objective, const Batch& batch,
                        const GradientsReady& on_gradients) {
  constexpr size_t kMostGraphs = 64;
  const at::Device place = device_.traits.place;
  // An LSTM's launches depend on every sentence's length.
  if (!device_.traits.replays_graphs || model_.options().is_recurrent()) {
    score_ += learn_batch(model_, objective, {batch, place}, label_smoothing_, on_gradients);
    return;
  }
  const std::pair key{objective, padded_shape(batch)};
  const Batch padded = pad(batch, key.second);
  if (const auto found = graphs_.find(key); found != graphs_.end()) {
    found->second.input.refill(padded);
    found->second.graph->replay();
    return;
  }
  const DeviceBatch input(padded, place);
  const auto work = [this, objective, input] {
    score_ += learn_batch(model_, objective, input, label_smoothing_);
  };
  work();  // This does the batch, and lets the libraries set up what they cannot during capture.
  if (graphs_.size() == kMostGraphs) return;
  Graph* sibling = graphs_.empty() ? nullptr : graphs_.begin()->second.graph.get();
  graphs_.emplace(key, Recording{input, device_.capture(work, sibling)});
}

}  // namespace tarjuma
