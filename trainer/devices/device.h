#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "comm/communicator.h"
#include "trainer/devices/options.h"
#include "trainer/kernels/backend.h"

namespace tarjuma {

struct DeviceTraits {
  std::string description;
  const Backend* backend;
  at::Device place = at::kCPU;
  at::ScalarType precision =
      at::kFloat;                    // Of activations. Weights and their gradients are float32.
  Packing packing = Packing::exact;  // Of a finished model's matrices.
  bool replays_graphs = false;
  int64_t fast_micro_batch = 0;  // More tokens than this are no faster.
  int64_t memory_limit = 0;      // Bytes for this rank,
  int64_t memory_overhead = 0;   // of which this much is gone before any tensor is made.
};

// Work on a device that can be done again, on the same memory, with a single launch.
class Graph {
 public:
  virtual ~Graph() = default;
  virtual void replay() = 0;
};

// Where a rank computes.
class Device {
 public:
  explicit Device(DeviceTraits device_traits) : traits(std::move(device_traits)) {}
  virtual ~Device() = default;

  // Records `work` without doing it. Graphs never run at once, so it shares `sibling`'s memory.
  virtual std::unique_ptr<Graph> capture(const std::function<void()>& work, Graph* sibling);
  // A communicator that sums this device's tensors, or null if `ranks` does.
  virtual std::unique_ptr<Communicator> connect(Communicator& /*ranks*/) { return nullptr; }
  // The most that this process has held, in bytes.
  virtual int64_t peak_memory() const;

  const DeviceTraits traits;
};

// Work that is always done on the same memory. A device with graphs captures it, and then replays
// it.
class Routine {
 public:
  Routine(Device& device, std::function<void()> work) : device_(device), work_(std::move(work)) {}
  void operator()();

 private:
  Device& device_;
  std::function<void()> work_;
  std::unique_ptr<Graph> graph_;
};

// All ranks call this together. Throws InputError if the options cannot be met.
std::unique_ptr<Device> open_device(const DeviceOptions& options, Communicator& ranks);

}  // namespace tarjuma
