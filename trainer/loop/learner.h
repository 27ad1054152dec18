#pragma once

#include <cstdint>
#include <vector>

#include "comm/gradient_buckets.h"
#include "datasets/sampling/loader.h"
#include "trainer/loop/optimiser.h"
#include "trainer/loop/state.h"
#include "trainer/model/transformer.h"

namespace tarjuma {

// Makes updates, together with the other ranks. Their statistics stay on the device until asked
// for.
class Learner {
 public:
  Learner(const Transformer& model, const Parameters& parameters, OptimiserOptions options,
          Communicator& communicator);

  void learn(const Update& update, int64_t step, double learning_rate);
  // Moves the statistics gathered so far into `tallies`, which has one entry for each objective.
  void collect(std::vector<Tally>& tallies);

  const Optimiser& optimiser() const { return optimiser_; }
  // Spent waiting for sums after the backward pass, and so also for slower ranks.
  double seconds_waited() const { return seconds_waited_; }

 private:
  const Transformer& model_;
  Communicator& communicator_;
  Optimiser optimiser_;
  GradientBuckets buckets_;
  Tensor score_;    // Of the current update.
  Tensor tallies_;  // [objectives, the fields of Tally]
  double seconds_waited_ = 0;
};

}  // namespace tarjuma
