#include "support/stop.h"

#include <atomic>

namespace tarjuma {
namespace {

std::atomic<bool> requested = false;

}  // namespace

void request_stop() { requested = true; }

bool stop_requested() { return requested; }

void stop_if_requested() {
  if (requested) throw Stopped();
}

}  // namespace tarjuma
