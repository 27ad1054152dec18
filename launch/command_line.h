#pragma once

#include <span>

namespace tarjuma {

// Parses the arguments, runs the command that they name, and returns its exit code.
int dispatch(std::span<char*> arguments);

}  // namespace tarjuma
