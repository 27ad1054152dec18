#pragma once

#include <cstdint>
#include <vector>

#include "comm/gradient_buckets.h"
#include "datasets/sampling/loader.h"
#include "trainer/decode/search.h"
#include "trainer/loop/batch_runner.h"
#include "trainer/loop/job.h"
#include "trainer/loop/optimiser.h"
#include "trainer/loop/state.h"
#include "trainer/model/network.h"

namespace tarjuma {

// Makes updates, together with the other ranks. Their statistics stay on the device until asked
// for. If the summed gradients are not finite, all ranks skip the update.
class Learner {
 public:
  Learner(const Job& job, const Network& network, const StageOptions& options);

  // If memory runs out, this rank does its share again in smaller pieces, and lowers
  // `micro_batch_tokens`. If gradients have begun to leave by then, it throws ResumableError.
  void learn(Update& update, int64_t step, double learning_rate, int64_t& micro_batch_tokens);

  struct Skips {
    int64_t latest;  // In a row, up to now.
    int64_t longest;
  };
  // Moves the statistics gathered so far into `tallies`, which has one entry for each objective.
  Skips collect(std::vector<Tally>& tallies);

  const Optimiser& optimiser() const { return optimiser_; }
  // Spent waiting for sums after the backward pass, and so also for slower ranks.
  double seconds_waited() const { return seconds_waited_; }

 private:
  // False if memory ran out.
  bool try_backward(const Update& update);
  int64_t back_off(const Update& update, int64_t tried);

  const Job& job_;
  const Model& model_;
  const Parameters& parameters_;
  SizeUnit loss_over_;
  Alphabet alphabet_;
  BatchRunner runner_;
  Optimiser optimiser_;
  GradientBuckets buckets_;
  Tensor tallies_;  // [objectives, the fields of Tally]
  Tensor skips_;    // The fields of Skips.
  double seconds_waited_ = 0;
};

}  // namespace tarjuma
