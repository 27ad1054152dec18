#include "datasets/sampling/loader.h"

#include "support/progress.h"

namespace tarjuma {

Loader::Loader(Sampler& sampler, int64_t first_step, int64_t micro_batch_tokens)
    : thread_([=, this, &sampler](const std::stop_token& stop) {
        fill(stop, sampler, first_step, micro_batch_tokens);
      }) {}

Update Loader::next() {
  const Stopwatch stopwatch;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !ready_.empty() || error_; });
  seconds_waited_ += stopwatch.seconds();
  if (ready_.empty()) std::rethrow_exception(error_);
  Update update = std::move(ready_.front());
  ready_.pop_front();
  changed_.notify_all();
  return update;
}

void Loader::fill(const std::stop_token& stop, Sampler& sampler, int64_t step,
                  int64_t micro_batch_tokens) {
  constexpr size_t kUpdatesAhead = 4;
  try {
    for (; !stop.stop_requested(); ++step) {
      Sampler::Draw draw = sampler.draw(step);
      Update update{draw.objective, std::move(draw.sequences), {}, sampler.cursors()};
      update.micro_batches = pack(update.sequences, micro_batch_tokens);
      std::unique_lock lock(mutex_);
      ready_.push_back(std::move(update));
      changed_.notify_all();
      changed_.wait(lock, stop, [&] { return ready_.size() < kUpdatesAhead; });
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    error_ = std::current_exception();
    changed_.notify_all();
  }
}

}  // namespace tarjuma
