#pragma once

#include <functional>
#include <span>
#include <string>

#include "comm/communicator.h"
#include "launch/failure.h"

namespace tarjuma {

// True if mpirun or srun started this process, and offers it other ranks.
bool is_under_launcher();

// The one that the program was installed or built with, unless TARJUMA_MPIRUN names another, as the
// bundle does.
std::string mpirun_path();
std::string own_path();

// Runs this program with the same arguments on `ranks` ranks of this node. mpirun would kill them
// on SIGINT or SIGTERM, so it is sent SIGUSR1 in their place.
int run_under_mpirun(int ranks, std::span<char*> arguments);

// Throws InputError if a launcher has started copies of this program that MPI cannot join.
void refuse_unjoined_copies();

// Runs `work` with this job's ranks. An error on any of them ends all, with one message.
ExitCode run_on_ranks(const std::function<ExitCode(Communicator&)>& work);

}  // namespace tarjuma
