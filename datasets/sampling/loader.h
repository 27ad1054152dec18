#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "datasets/sampling/sampler.h"

namespace tarjuma {

// One rank's part of an update.
struct Update {
  Objective objective;
  std::vector<Sequence> sequences;  // To pack again, should memory run out.
  std::vector<Batch> micro_batches;
  std::vector<int64_t> cursors;  // The sampler's, just after this update: it has run ahead since.
};

// Prepares the next few updates on a thread of its own.
class Loader {
 public:
  // Until the loader is gone, only it may draw from the sampler.
  Loader(Sampler& sampler, int64_t first_step, int64_t micro_batch_tokens);

  // Rethrows any error of the thread's.
  Update next();
  double seconds_waited() const { return seconds_waited_; }

 private:
  void fill(const std::stop_token& stop, Sampler& sampler, int64_t step,
            int64_t micro_batch_tokens);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Update> ready_;
  std::exception_ptr error_;
  double seconds_waited_ = 0;
  std::jthread thread_;  // Last, so that it ends before the rest is destroyed.
};

}  // namespace tarjuma
