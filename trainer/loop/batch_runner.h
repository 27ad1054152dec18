#pragma once

#include <map>
#include <memory>
#include <utility>

#include "datasets/sampling/options.h"
#include "datasets/sampling/padding.h"
#include "trainer/devices/device.h"
#include "trainer/model/model.h"

namespace tarjuma {

// Runs micro-batches forward and backward. On a fast GPU a small model is bound by launches, so
// there batches are padded to a few shapes, and each shape is captured once and then replayed.
class BatchRunner {
 public:
  BatchRunner(const Model& model, Device& device, double label_smoothing = 0);

  // Adds to the model's gradients and to `score`. A graph tells `on_gradients` nothing.
  void learn(Objective objective, const Batch& batch, const GradientsReady& on_gradients = {});
  const Tensor& score() const { return score_; }

  size_t graphs() const { return graphs_.size(); }
  void free_graphs() { graphs_.clear(); }

 private:
  struct Recording {
    DeviceBatch input;
    std::unique_ptr<Graph> graph;
  };

  const Model& model_;
  Device& device_;
  double label_smoothing_;
  Tensor score_;
  std::map<std::pair<Objective, BatchShape>, Recording> graphs_;
};

}  // namespace tarjuma
