#pragma once

#include <cstdint>
#include <string_view>

namespace tarjuma {

enum ExitCode : uint8_t { kDone = 0, kFailed = 1, kBadInput = 2, kResumable = 75 };

// Prints the exception that is being handled, and returns its exit code.
ExitCode report_failure(std::string_view prefix = "");

}  // namespace tarjuma
