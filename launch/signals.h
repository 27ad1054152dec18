#pragma once

#include <thread>

#include "comm/job_board.h"

namespace tarjuma {

// A second SIGINT still ends the process.
void on_signal(int signal, void (*handler)(int));
// From now on SIGINT, SIGTERM and SIGUSR1 only request a stop.
void stop_on_signals();

// While the result lives, a stop is also requested through the board, or when SLURM's time limit is
// near. A request that reaches only this rank is passed on to the board.
std::jthread listen_for_stops(const JobBoard& board);

}  // namespace tarjuma
