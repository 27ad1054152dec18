#include "launch/signals.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <limits>

#include "launch/environment.h"
#include "support/stop.h"
#include "support/ticker.h"

namespace tarjuma {
namespace {

std::time_t time_to_stop() {
  constexpr int64_t kSecondsToSave = 180;
  const int64_t end = number_in("SLURM_JOB_END_TIME");
  if (end == 0) return std::numeric_limits<std::time_t>::max();
  return end - std::clamp<int64_t>((end - std::time(nullptr)) / 4, 0, kSecondsToSave);
}

}  // namespace

void on_signal(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0));
  sigaction(signal, &action, nullptr);
}

void stop_on_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1})
    on_signal(signal, [](int /*signal*/) { request_stop(); });
}

std::jthread listen_for_stops(const JobBoard& board) {
  return start_ticking(1, [board, deadline = time_to_stop()] {
    if (board.is_asked_to_stop()) {
      request_stop();
    } else if (stop_requested()) {
      board.ask_to_stop();
    } else if (std::time(nullptr) >= deadline) {
      spdlog::info("the job's time limit is near");
      request_stop();
    }
  });
}

}  // namespace tarjuma
