#include "support/activity.h"

#include <atomic>
#include <mutex>

namespace tarjuma {
namespace {

std::mutex mutex;
Activity entered;
std::atomic<uint64_t> beats = 0;
std::atomic<bool> is_waiting = false;

}  // namespace

void enter_phase(std::string phase, int64_t step) {
  const std::scoped_lock lock(mutex);
  entered = {std::move(phase), step};
  beat();
}

void beat() { ++beats; }

Activity current_activity() {
  const std::scoped_lock lock(mutex);
  return {entered.phase, entered.step, is_waiting, beats};
}

Waiting::Waiting() { is_waiting = true; }

Waiting::~Waiting() {
  is_waiting = false;
  beat();
}

}  // namespace tarjuma
