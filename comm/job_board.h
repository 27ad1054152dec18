#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "support/activity.h"

namespace tarjuma {

std::string host_name();

// A rank's sign of life.
struct Pulse {
  std::string job;  // Tells this start from any other.
  int rank = 0;
  int ranks = 1;
  std::string host;
  int process = 0;
  Activity activity;
  int64_t count = 0;        // Rises for as long as the process runs.
  double idle_seconds = 0;  // Since it last made progress.
  bool holds_lock = false;  // On its file. The system lets go of that the moment it dies.
  bool has_left = false;    // In good order.

  // "rank 3 on node7", and "at step 120, while training pretrain".
  std::string who() const;
  std::string when() const;
};

enum ExitCode : uint8_t { kDone = 0, kFailed = 1, kBadInput = 2, kResumable = 75 };

struct Ending {
  ExitCode code = kDone;
  std::string message;
};

// Small files in a run folder, through which ranks and commands talk when MPI cannot. Posting never
// throws: a full disk is reported by whatever matters more.
class JobBoard {
 public:
  explicit JobBoard(const std::filesystem::path& run_folder) : folder_(run_folder / ".job") {}

  void clear() const;

  std::filesystem::path pulse_file(int rank) const;
  void post(const Pulse& pulse) const;
  std::optional<Pulse> pulse(int rank) const;

  // The first ending stands. False if there is one already.
  bool post(const Ending& ending) const;
  std::optional<Ending> ending() const;

  // False if the folder cannot be written to.
  bool ask_to_stop(bool may_requeue = true) const;
  bool is_asked_to_stop() const;
  bool may_requeue() const;

 private:
  std::filesystem::path folder_;
};

}  // namespace tarjuma
