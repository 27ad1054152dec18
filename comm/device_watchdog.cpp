#include "comm/device_watchdog.h"

#include <chrono>

#include "support/error.h"

namespace tarjuma {

DeviceWatchdog::DeviceWatchdog(Library library, double deadline_seconds)
    : library_(std::move(library)),
      deadline_seconds_(deadline_seconds),
      thread_([this](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          std::this_thread::sleep_for(std::chrono::milliseconds(20));
          const std::scoped_lock lock(mutex_);
          failure_ = look();
          if (failure_.empty()) continue;
          library_.abort();
          return;
        }
      }) {}

std::string DeviceWatchdog::look() {
  try {
    while (!pending_.empty() && pending_.front().is_done()) pending_.pop_front();
    if (!pending_.empty() && pending_.front().age.seconds() > deadline_seconds_) {
      return fmt::format("they did not arrive in {}", format_duration(deadline_seconds_));
    }
    return library_.error();
  } catch (const std::exception& error) {
    return error.what();
  }
}

void DeviceWatchdog::guard(const std::function<void()>& call) {
  const std::scoped_lock lock(mutex_);
  if (!failure_.empty()) {
    throw ResumableError(
        "cannot sum gradients: {}. Another rank may have died; run the command again to go on",
        failure_);
  }
  call();
}

void DeviceWatchdog::watch(std::function<bool()> is_done) {
  guard([&] { pending_.push_back({std::move(is_done), {}}); });
}

}  // namespace tarjuma
