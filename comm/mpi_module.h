#pragma once

#include <memory>

#include "comm/communicator.h"

namespace tarjuma {

// All that calls MPI is in a library of its own, which is loaded only under a launcher. Loading
// Open MPI's transports would otherwise double the time that any command takes to start.
struct MpiModule {
  bool needs_pmix;
  std::unique_ptr<Communicator> (*join)();
};

extern "C" const MpiModule kTarjumaMpi;

}  // namespace tarjuma
