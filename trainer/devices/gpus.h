#pragma once

#include <memory>
#include <span>

#include "trainer/devices/device.h"

namespace tarjuma {

#ifdef TARJUMA_CUDA
constexpr bool kHasCuda = true;
#else
constexpr bool kHasCuda = false;
#endif

// A rank may see all of its node's GPUs, or only its own.
int choose_gpu(int local_rank, int visible);
// Throws InputError if two ranks of this node give the same identity.
void refuse_shared_gpu(std::span<const char> identity, Communicator& ranks);
// From the option, and the major number of the card's compute capability.
at::ScalarType choose_precision(const std::string& wanted, int generation);

// Only a CUDA build has these.
int count_gpus();
std::unique_ptr<Device> open_gpu(const DeviceOptions& options, Communicator& ranks);
std::unique_ptr<Graph> capture_on_gpu(const std::function<void()>& work, Graph* sibling);

}  // namespace tarjuma
