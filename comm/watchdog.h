#pragma once

#include <optional>
#include <string>
#include <thread>

#include "comm/communicator.h"
#include "comm/job_board.h"
#include "support/files.h"

namespace tarjuma {

// Ends the job, as resumable, if a rank has died or stalled or the ranks cannot reach each other.
//
// Each rank posts pulses, and while it makes no progress itself it watches the next rank's. To wait
// for a rank that is working is no fault, however long that takes. Time is counted in ticks, so a
// job that was suspended as a whole goes on.
class Watchdog {
 public:
  // All ranks call this together, on a cleared board. Throws InputError unless all see that board.
  Watchdog(Communicator& ranks, JobBoard board, double limit_seconds);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

 private:
  void tick();
  void measure_progress();
  std::optional<std::string> find_death() const;
  std::optional<std::string> find_stall();
  std::optional<std::string> find_cut_link() const;

  JobBoard board_;
  double limit_seconds_;
  double pulse_seconds_;

  Pulse own_;
  Pulse next_;
  std::optional<Descriptor> lock_;
  bool sees_locks_ = false;  // The next rank's, which depends on the file system.
  double seconds_since_pulse_ = 0;
  double next_silent_seconds_ = 0;
  double cpu_seconds_ = 0;
  std::jthread thread_;
};

}  // namespace tarjuma
