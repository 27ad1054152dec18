#include "launch/signals.h"

#include <csignal>

#include "support/stop.h"

namespace tarjuma {

void stop_gracefully_on(int signal) {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { request_stop(); };
  action.sa_flags = static_cast<int>(SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0));
  sigaction(signal, &action, nullptr);
}

}  // namespace tarjuma
