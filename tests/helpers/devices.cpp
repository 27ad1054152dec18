#include "tests/helpers/devices.h"

#include <ATen/Context.h>
#include <c10/core/GradMode.h>
#include <hwy/targets.h>

#include <array>
#include <barrier>
#include <numeric>
#include <thread>

#include "launch/ranks.h"
#include "trainer/devices/gpus.h"
#include "trainer/kernels/aside.h"
#include "trainer/kernels/cuda/gpu_backend.h"
#include "trainer/kernels/cuda/specialise.h"

namespace tarjuma::tests {
namespace {

Device* running = nullptr;

constexpr int kHostLanes = 3;

struct Meeting {
  std::barrier<> barrier{kHostLanes};
  std::array<float, kHostLanes> values{};
};

struct HostGroup {
  int lane;
  int lanes;
  Meeting* meeting;

  float sum(float value) const {
    const auto values = gather(value);
    return std::accumulate(values.begin(), values.end(), 0.0F);
  }
  float max(float value) const { return std::ranges::max(gather(value)); }

  std::array<float, kHostLanes> gather(float value) const {
    meeting->values[lane] = value;
    meeting->barrier.arrive_and_wait();
    const auto values = meeting->values;
    meeting->barrier.arrive_and_wait();
    return values;
  }
};

struct Alone {
  static constexpr int lanes = 1;
  static constexpr int lane = 0;
  static float sum(float value) { return value; }
};

template <typename Element, int Size>
using HostTile = gpu::RowTile<Element, Size, Alone>;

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

void launch_on_host(const gpu::Kernel& kernel) {
  const auto launch = [](const auto& work) {
    const int lanes = work.kLanes == 1 ? 1 : kHostLanes;
    Meeting meeting;
    std::vector<std::jthread> threads;
    threads.reserve(lanes);
    for (int lane = 0; lane < lanes; ++lane) {
      threads.emplace_back([&, lane] {
        for (int64_t task = 0; task < work.tasks(); ++task)
          work.run(task, HostGroup{lane, lanes, &meeting});
      });
    }
  };
  std::visit([&](const auto& work) { gpu::specialise<HostTile>(work, launch); }, kernel);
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
