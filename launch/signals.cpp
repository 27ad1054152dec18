#include "launch/signals.h"

#include <atomic>
#include <csignal>

namespace tarjuma {
namespace {

std::atomic<bool> requested = false;

}  // namespace

void stop_gracefully_on(int signal) {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { requested = true; };
  action.sa_flags = static_cast<int>(SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0));
  sigaction(signal, &action, nullptr);
}

bool stop_requested() { return requested; }

}  // namespace tarjuma
