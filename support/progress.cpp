#include "support/progress.h"

#include <fmt/format.h>
#include <spdlog/sinks/callback_sink.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <map>
#include <mutex>

namespace tarjuma {
namespace {

// Standard error, whose last line is the bar while there is one.
class Console {
 public:
  void print(std::string_view line) {
    const std::scoped_lock lock(mutex_);
    fmt::print(stderr, "{}{}\n{}", bar_.empty() ? "" : kClearLine, line, bar_);
  }

  void set_bar(std::string bar) {
    const std::scoped_lock lock(mutex_);
    if (!bar_.empty() || !bar.empty()) fmt::print(stderr, "{}{}", kClearLine, bar);
    bar_ = std::move(bar);
  }

 private:
  static constexpr std::string_view kClearLine = "\r\033[K";
  std::mutex mutex_;
  std::string bar_;
};

Console& console() {
  static Console instance;
  return instance;
}

// Zero unless standard error is a terminal.
size_t terminal_columns() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col > 0 ? size.ws_col : 80;
}

void print_message(const spdlog::details::log_msg& message) {
  std::string_view prefix;
  if (message.level == spdlog::level::warn) prefix = "warning: ";
  if (message.level >= spdlog::level::err) prefix = "error: ";
  console().print(fmt::format("{}{}", prefix, message.payload));
}

}  // namespace

std::string format_duration(double seconds) {
  const auto whole = static_cast<int64_t>(std::clamp(seconds, 0.0, 1e15));
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

double parse_duration(const std::string& text) {
  const std::map<char, double> units{{'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86400}};
  double seconds = 0;
  const char* end = text.c_str() + text.size();
  for (const char* next = text.c_str(); next != end; ++next) {
    double amount = -1;
    next = std::from_chars(next, end, amount, std::chars_format::fixed).ptr;
    if (amount < 0 || !units.contains(*next)) return -1;
    seconds += amount * units.at(*next);
  }
  return seconds;
}

std::string format_bytes(double bytes) {
  if (bytes < 1e6) return fmt::format("{:.0f} kB", bytes / 1e3);
  return bytes < 1e9 ? fmt::format("{:.0f} MB", bytes / 1e6)
                     : fmt::format("{:.1f} GB", bytes / 1e9);
}

void start_logging(bool quiet) {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>(
      "", std::make_shared<spdlog::sinks::callback_sink_mt>(print_message)));
  spdlog::set_level(quiet ? spdlog::level::err : spdlog::level::info);
}

void show_progress(std::string_view title, double fraction, std::string_view details) {
  constexpr size_t kBarWidth = 16;
  fraction = std::clamp(fraction, 0.0, 1.0);
  const size_t columns = terminal_columns();
  if (columns == 0 || !spdlog::should_log(spdlog::level::info)) {
    spdlog::info("{} {:3.0f}%  {}", title, 100 * fraction, details);
    return;
  }
  const std::string done(static_cast<size_t>(fraction * kBarWidth), '#');
  const std::string line = fmt::format("{} [{:.<{}}] {}", title, done, kBarWidth, details);
  console().set_bar(fmt::format("{:.{}}", line, columns - 1));
}

void end_progress() { console().set_bar(""); }

}  // namespace tarjuma
