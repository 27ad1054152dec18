#include "comm/job_board.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "support/files.h"
#include "support/record.h"

namespace tarjuma {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Activity, phase, step, is_waiting)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Pulse, job, rank, ranks, host, process, activity,
                                                count, idle_seconds, holds_lock, has_left)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Ending, code, message)

namespace {

constexpr std::string_view kEndingFile = "ending.json";
constexpr std::string_view kStopFile = "stop";
constexpr std::string_view kNoRequeueFile = "no-requeue";

// Writes in place, which needs no fresh block and keeps any lock. Closing shows it to other hosts.
// Returns errno, or zero.
int put(const fs::path& path, const Json& content, int flags = 0) {
  const std::string text =
      fmt::format("{:1023}\n", content.dump(-1, ' ', true, Json::error_handler_t::replace));
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
  if (file < 0) return errno;
  const int problem = write(file, text.data(), text.size()) < 0 ? errno : 0;
  close(file);
  return problem;
}

template <typename Note>
std::optional<Note> get(const fs::path& path) {
  const Json content = Json::parse(std::ifstream(path), nullptr, /*allow_exceptions=*/false);
  if (!content.is_object()) return std::nullopt;
  return content.get<Note>();
}

bool is_there(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string Pulse::who() const { return fmt::format("rank {} on {}", rank, host); }

std::string Pulse::when() const {
  if (activity.step == 0) return "while " + activity.phase;
  return fmt::format("at step {}, while {}", activity.step, activity.phase);
}

void JobBoard::clear() const {
  remove_folder(folder_);
  fs::create_directory(folder_);
}

fs::path JobBoard::pulse_file(int rank) const {
  return folder_ / fmt::format("rank-{}.json", rank);
}

void JobBoard::post(const Pulse& pulse) const { put(pulse_file(pulse.rank), pulse); }

std::optional<Pulse> JobBoard::pulse(int rank) const { return get<Pulse>(pulse_file(rank)); }

bool JobBoard::post(const Ending& ending) const {
  return put(folder_ / kEndingFile, ending, O_EXCL) != EEXIST;
}

std::optional<Ending> JobBoard::ending() const { return get<Ending>(folder_ / kEndingFile); }

bool JobBoard::ask_to_stop(bool may_requeue) const {
  if (!may_requeue) put(folder_ / kNoRequeueFile, true);
  put(folder_ / kStopFile, true);
  return is_asked_to_stop();
}

bool JobBoard::is_asked_to_stop() const { return is_there(folder_ / kStopFile); }

bool JobBoard::may_requeue() const { return !is_there(folder_ / kNoRequeueFile); }

}  // namespace tarjuma
