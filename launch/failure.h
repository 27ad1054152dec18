#pragma once

#include <string_view>

#include "comm/job_board.h"

namespace tarjuma {

// Of the exception that is being handled.
Ending describe_failure();
// Prints that, and returns its exit code.
ExitCode report_failure(std::string_view prefix = "");

}  // namespace tarjuma
