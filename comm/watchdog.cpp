#include "comm/watchdog.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "support/error.h"
#include "support/progress.h"
#include "support/stop.h"
#include "support/ticker.h"

namespace tarjuma {
namespace {

// mpirun leaves a quarter of a second between SIGTERM and SIGKILL, in which to name a dead rank.
constexpr double kTickSeconds = 0.05;
// A rank that blames itself, or the network, first lets others find a better cause.
constexpr double kDeference = 1.3;

// MPI may be stuck in another thread. The launcher ends the other ranks when it sees this one go.
[[noreturn]] void leave(const std::string& message) {
  end_progress();
  spdlog::error("{}", message);
  std::_Exit(kResumable);
}

}  // namespace

Watchdog::Watchdog(Communicator& ranks, JobBoard board, double limit_seconds)
    : board_(std::move(board)),
      limit_seconds_(limit_seconds),
      // Rank 0's pulse also shows other jobs that the folder is taken.
      pulse_seconds_(std::min(limit_seconds / 10, ranks.is_first() ? 1.0 : 30.0)),

      own_{.rank = ranks.rank(), .ranks = ranks.size(), .host = host_name(), .process = getpid()} {
  own_.job = fmt::format("{} {} {}", own_.host, own_.process, std::time(nullptr));
  const auto announce = [&] {
    lock_.emplace(board_.pulse_file(own_.rank), O_RDWR | O_CREAT).try_lock();
    own_.holds_lock = is_locked(board_.pulse_file(own_.rank));
    board_.post(own_);
  };
  if (ranks.is_first()) announce();
  own_.job = ranks.broadcast(own_.job);
  if (!ranks.is_first()) {
    // On a full disk, the file is there and empty.
    if (!fs::exists(board_.pulse_file(0)) || board_.pulse(0).value_or(own_).job != own_.job) {
      throw InputError(
          "it does not see rank 0's run folder. Put --out on a file system that all nodes share");
    }
    announce();
  }
  next_.rank = (own_.rank + 1) % own_.ranks;
  next_.host = ranks.gather(own_.host)[next_.rank];
  sees_locks_ = is_locked(board_.pulse_file(next_.rank));
  thread_ = start_ticking(kTickSeconds, [this] { tick(); });
}

Watchdog::~Watchdog() {
  thread_ = {};
  own_.activity = current_activity();
  own_.has_left = true;
  board_.post(own_);
}

void Watchdog::tick() {
  seconds_since_pulse_ += kTickSeconds;
  const bool is_due = seconds_since_pulse_ >= pulse_seconds_;
  std::optional<std::string> cause;
  if (is_due || stop_requested()) cause = find_death();
  if (is_due) {
    if (const auto posted = board_.pulse(own_.rank); posted && posted->job != own_.job) {
      leave(fmt::format("another job, on {}, has taken over this folder", posted->host));
    }
    measure_progress();
    board_.post(own_);
    if (!cause) cause = find_stall();
    seconds_since_pulse_ = 0;
  }
  if (cause && board_.post(Ending{kResumable, *cause}))
    leave(*cause + ". Run the same command to go on from the last checkpoint");
  if (is_due && own_.idle_seconds > 2 * limit_seconds_ && board_.ending())
    leave(own_.who() + " has outlived its job");
}

// A stage beats steadily, and a GPU that hangs keeps its host spinning. Elsewhere, using the
// processor counts as progress too.
void Watchdog::measure_progress() {
  const Activity before = std::exchange(own_.activity, current_activity());
  const double cpu_before =
      std::exchange(cpu_seconds_, static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  const bool is_busy = own_.activity.step == 0 && !own_.activity.is_waiting &&
                       cpu_seconds_ - cpu_before > 0.05 * seconds_since_pulse_;
  own_.idle_seconds =
      is_busy || own_.activity.beats != before.beats ? 0 : own_.idle_seconds + seconds_since_pulse_;
  ++own_.count;
}

std::optional<std::string> Watchdog::find_death() const {
  if (!sees_locks_ || is_locked(board_.pulse_file(next_.rank))) return std::nullopt;
  const std::optional<Pulse> last = board_.pulse(next_.rank);
  if (!last || last->has_left) return std::nullopt;
  return fmt::format("{} has died. It was last seen {}", last->who(), last->when());
}

std::optional<std::string> Watchdog::find_stall() {
  if (own_.idle_seconds == 0) {
    next_silent_seconds_ = 0;
    return std::nullopt;
  }
  const Pulse before = std::exchange(next_, board_.pulse(next_.rank).value_or(next_));
  next_silent_seconds_ = next_.count != before.count || next_.has_left
                             ? 0
                             : next_silent_seconds_ + seconds_since_pulse_;
  if (next_silent_seconds_ >= limit_seconds_) {
    return fmt::format(
        "{} has been silent for {}: it is frozen, or its node is down. It was last seen {}",
        next_.who(), format_duration(limit_seconds_), next_.when());
  }
  if (own_.idle_seconds < kDeference * limit_seconds_) return std::nullopt;
  if (!own_.activity.is_waiting) {
    return fmt::format(
        "{} has made no progress for {} {}. If that is to be expected, raise --watchdog",
        own_.who(), format_duration(own_.idle_seconds), own_.when());
  }
  return own_.rank == 0 ? find_cut_link() : std::nullopt;
}

std::optional<std::string> Watchdog::find_cut_link() const {
  constexpr size_t kMostNamed = 8;
  std::vector<std::string> named;
  for (int rank = 0; rank < own_.ranks; ++rank) {
    const std::optional<Pulse> pulse = board_.pulse(rank);
    if (!pulse || !pulse->activity.is_waiting || pulse->idle_seconds < limit_seconds_)
      return std::nullopt;
    if (named.size() < kMostNamed) named.push_back(pulse->who());
  }
  return fmt::format(
      "all {} ranks are alive and have waited {} for each other {}, so the network has failed: "
      "{}{}",
      own_.ranks, format_duration(own_.idle_seconds), own_.when(), fmt::join(named, ", "),
      std::ssize(named) < own_.ranks ? " and the rest" : "");
}

}  // namespace tarjuma
