#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tests/helpers/fixtures.h"
#include "trainer/devices/device.h"

namespace tarjuma::tests {

// The ranks under mpirun, or else this process alone.
Communicator& test_ranks();
bool has_gpu();

// The GPU's back end on the host. In bfloat16 it pads batches, and a replay runs the work again.
std::unique_ptr<Device> emulated_gpu(const Backend& backend, at::ScalarType precision);

// A test that runs on each instruction set of the CPU, and on the emulated and the real GPU in each
// precision. It skips those that this machine lacks.
class DeviceTest : public FolderTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

 private:
  std::unique_ptr<Device> device_;
  std::optional<BackendScope> scope_;
};

#define TARJUMA_ON_EVERY_DEVICE(Suite)                                                            \
  INSTANTIATE_TEST_SUITE_P(On, Suite,                                                             \
                           testing::Values("CpuAvx512", "CpuAvx2", "CpuBaseline", "EmulatedFp32", \
                                           "EmulatedBf16", "CudaFp32", "CudaBf16"),               \
                           [](const auto& test) { return test.param; })

// These are about the device of the DeviceTest that is running.
Device& test_device();
// The error to allow, relative to the largest value.
double precision_of_device();

}  // namespace tarjuma::tests
