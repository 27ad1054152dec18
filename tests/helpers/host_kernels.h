#pragma once

#include "trainer/kernels/cuda/launch.h"

// The GPU's kernels, run on the host with threads for lanes.
namespace tarjuma::tests {

// With three lanes, and attention row by row.
void launch_on_host(const gpu::Kernel& kernel);
// Attention in bfloat16, with the tensor cores' instructions as the PTX manual defines them. Slow.
void attend_in_warps_on_host(const gpu::Kernel& kernel);

}  // namespace tarjuma::tests
