#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "support/progress.h"

namespace tarjuma {

// Watches sums that run on a device, from a thread of its own: the training thread never waits for
// them, and may be stuck behind one that will never end.
class DeviceWatchdog {
 public:
  struct Library {
    std::function<std::string()> error;  // Empty while all is well.
    std::function<void()> abort;         // Makes the device give up its sums.
  };

  DeviceWatchdog(Library library, double deadline_seconds);

  // Throws Error if a sum has failed or missed the deadline. The watchdog leaves the library alone
  // during `call`.
  void guard(const std::function<void()>& call);
  void watch(std::function<bool()> is_done);

 private:
  struct Pending {
    std::function<bool()> is_done;
    Stopwatch age;
  };

  std::string look();

  Library library_;
  double deadline_seconds_;
  std::mutex mutex_;
  std::deque<Pending> pending_;
  std::string failure_;
  std::jthread thread_;  // Last, so that it ends before the rest is destroyed.
};

}  // namespace tarjuma
