#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

// Other programs, which get their arguments as they are, with no shell between.
namespace tarjuma {

// It has a process group of its own, so the terminal's signals do not reach it, and it gets SIGTERM
// if this process dies. `input` and `output` are descriptors.
pid_t start_child(std::vector<std::string> words, int input, int output);
// Its exit code, or 128 plus the signal that ended it.
int wait_for_child(pid_t child);

// Returns its standard output. Throws Error if it fails.
std::string output_of(const std::vector<std::string>& words, const std::string& input = "");

}  // namespace tarjuma
