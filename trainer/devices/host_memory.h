#pragma once

#include <cstdint>

namespace tarjuma {

// What this node can still give, in bytes: the least of its free memory and its control groups'
// limits.
int64_t available_host_memory();

// From now on the process keeps the memory that it frees, so that a step needs no fresh pages.
void keep_freed_memory();

}  // namespace tarjuma
