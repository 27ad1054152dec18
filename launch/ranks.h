#pragma once

#include <functional>
#include <span>
#include <string>

#include "comm/communicator.h"
#include "launch/failure.h"

namespace tarjuma {

// True if mpirun or srun started this process.
bool is_under_launcher();

// The one that the program was built with, unless TARJUMA_MPIRUN names another, as the bundle does.
std::string mpirun_path();

// Becomes mpirun, which runs this program with the same arguments on `ranks` ranks of this node.
[[noreturn]] void relaunch_under_mpirun(int ranks, std::span<char*> arguments);

// Runs `work` with this job's ranks. An error on any of them ends all, with one message.
ExitCode run_on_ranks(const std::function<ExitCode(Communicator&)>& work);

}  // namespace tarjuma
