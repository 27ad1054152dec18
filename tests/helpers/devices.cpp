#include "tests/helpers/devices.h"

#include <ATen/Context.h>
#include <c10/core/GradMode.h>
#include <hwy/targets.h>

#include <array>

#include "launch/ranks.h"
#include "tests/helpers/host_kernels.h"
#include "trainer/devices/gpus.h"
#include "trainer/kernels/aside.h"
#include "trainer/kernels/cuda/gpu_backend.h"

namespace tarjuma::tests {
namespace {

Device* running = nullptr;

// Work aside is done as late as a GPU might do it.
class Rerun final : public Graph, SideStreams {
 public:
  explicit Rerun(std::function<void()> work) : work_(std::move(work)) {}
  void replay() override { with_side_streams(*this, work_); }

 private:
  void start(int stream, const std::function<void()>& work) override { waiting_[stream] = work; }
  void wait_for(int stream) override {
    const c10::NoGradGuard no_gradients;
    std::exchange(waiting_[stream], {})();
  }

  std::function<void()> work_;
  std::array<std::function<void()>, kCount> waiting_;
};

class EmulatedGpu final : public Device {
 public:
  using Device::Device;
  std::unique_ptr<Graph> capture(const std::function<void()>& work, Graph* /*sibling*/) override {
    return std::make_unique<Rerun>(work);
  }
};

// Its owner ends MPI after the last test.
struct Ranks : testing::Environment {
  void TearDown() override { communicator.reset(); }
  std::unique_ptr<Communicator> communicator;
};
auto* const ranks = static_cast<Ranks*>(testing::AddGlobalTestEnvironment(new Ranks));

// Null if this machine lacks it.
std::unique_ptr<Device> open_named(const std::string& name) {
  const bool is_bf16 = name.ends_with("Bf16");
  if (name.starts_with("Emulated")) {
    static const gpu::GpuBackend backend(launch_on_host);
    return emulated_gpu(backend, is_bf16 ? at::kBFloat16 : at::kFloat);
  }
  if (name.starts_with("Cuda")) {
    if (!has_gpu()) return nullptr;
    auto device =
        open_device({.kind = "cuda", .precision = is_bf16 ? "auto" : "fp32"}, test_ranks());
    return is_bf16 == (device->traits.precision == at::kBFloat16) ? std::move(device) : nullptr;
  }
  int64_t target = HWY_ARCH_X86 ? HWY_SSE2 : HWY_NEON_WITHOUT_AES;
  if (name != "CpuBaseline") target = name == "CpuAvx2" ? HWY_AVX2 : HWY_AVX3;
  if ((hwy::SupportedTargets() & target) == 0) return nullptr;
  // Where the processor has them, int8 products take AVX-512's dot products too.
  hwy::SetSupportedTargetsForTest(target |
                                  (target == HWY_AVX3 ? hwy::SupportedTargets() & HWY_AVX3_DL : 0));
  return open_device({.kind = "cpu", .threads = 3}, test_ranks());
}

}  // namespace

Communicator& test_ranks() {
  if (!ranks->communicator) {
    stay_on_loopback();
    ranks->communicator = is_under_launcher() ? mpi_ranks() : single_process();
    // Ranks that NCCL takes for different hosts may share a card.
    const std::string host = fmt::format("test-{}", ranks->communicator->rank());
    if (is_under_launcher()) setenv("NCCL_HOSTID", host.c_str(), 1);
  }
  return *ranks->communicator;
}

bool has_gpu() {
  if constexpr (kHasCuda) return count_gpus() > 0;
  return false;
}

std::unique_ptr<Device> emulated_gpu(const Backend& backend, at::ScalarType precision) {
  return std::make_unique<EmulatedGpu>(DeviceTraits{.description = "an emulated GPU",
                                                    .backend = &backend,
                                                    .precision = precision,
                                                    .replays_graphs = precision == at::kBFloat16,
                                                    .fast_micro_batch = 4096,
                                                    .memory_limit = 5'000'000'000});
}

void DeviceTest::SetUp() {
  device_ = open_named(GetParam());
  if (!device_) GTEST_SKIP() << "not on this machine";
  running = device_.get();
  scope_.emplace(*device_->traits.backend);
  at::manual_seed(1);
}

void DeviceTest::TearDown() {
  running = nullptr;
  hwy::SetSupportedTargetsForTest(0);
}

Device& test_device() {
  if (running == nullptr) throw Error("no DeviceTest is running");
  return *running;
}

double precision_of_device() { return test_device().traits.precision == at::kFloat ? 1e-5 : 2e-2; }

}  // namespace tarjuma::tests
