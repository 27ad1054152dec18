#pragma once

#include "support/error.h"

// A request that this process should save what it can and end.
namespace tarjuma {

class Stopped : public ResumableError {
 public:
  Stopped() : ResumableError("stopped") {}
};

// Safe in a signal handler.
void request_stop();
bool stop_requested();
// Long work calls this wherever it can be given up. Throws Stopped.
void stop_if_requested();

}  // namespace tarjuma
