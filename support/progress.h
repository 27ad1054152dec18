#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace tarjuma {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// "45s", "12m05s", "3h20m".
std::string format_duration(double seconds);
// The seconds in such as "90s" or "1h30m". Negative if it is no duration.
double parse_duration(const std::string& text);
// "640 MB", "1.5 GB".
std::string format_bytes(double bytes);

// Sends spdlog's messages to standard error, above the progress bar. `quiet` keeps only errors.
void start_logging(bool quiet);

// On a terminal, redraws the bar. In a log, writes a plain line.
void show_progress(std::string_view title, double fraction, std::string_view details);
void end_progress();

}  // namespace tarjuma
