#pragma once

#include <future>
#include <optional>

#include "trainer/loop/job.h"
#include "trainer/loop/metrics.h"
#include "trainer/loop/optimiser.h"

namespace tarjuma {

// Writes a stage's checkpoints, on rank 0. If a copy of the tensors fits in memory, training goes
// on while that copy is written.
class Saver {
 public:
  Saver(const Job& job, const ModelOptions& model, const Optimiser& optimiser,
        const Metrics& metrics);

  // First waits for the save before.
  void start(const StageState& state);
  // These throw what went wrong with the latest save: if it has ended, or when it has.
  void check();
  void finish();

 private:
  struct Tensors {
    NamedTensors weights;
    NamedTensors optimiser;
  };

  void make_copy_if_it_fits();
  void write(const StageState& state, const Tensors& tensors) const;

  const Job& job_;
  const ModelOptions& model_;
  const Metrics& metrics_;
  Tensors live_;
  std::optional<Tensors> copy_;
  std::future<void> writing_;  // Last, so that it ends before the rest is destroyed.
};

}  // namespace tarjuma
