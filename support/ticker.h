#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace tarjuma {

inline void sleep_seconds(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

// Calls `tick` again and again, on a thread of its own, until the result is destroyed.
inline std::jthread start_ticking(double seconds, std::function<void()> tick) {
  return std::jthread([seconds, work = std::move(tick)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, std::chrono::duration<double>(seconds),
                           [&] { return stop.stop_requested(); }))
      work();
  });
}

}  // namespace tarjuma
