#include "tests/helpers/devices.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/tensor.h>

#include "tests/helpers/host_kernels.h"
#include "tests/helpers/reference.h"
#include "trainer/devices/gpus.h"
#include "trainer/kernels/cuda/gpu_backend.h"
#include "trainer/loop/memory.h"
#include "trainer/loop/self_check.h"

namespace tarjuma::tests {
namespace {

using Devices = DeviceTest;
TARJUMA_ON_EVERY_DEVICE(Devices);

TEST_P(Devices, PassTheSelfCheckAtEveryHeadSize) {
  for (const int64_t size : {12, 32, 64, 128}) {
    EXPECT_NO_THROW(check_device(test_device(), {.heads = 2, .width = 2 * size})) << size;
  }
}

TEST_P(Devices, PassTheSelfCheckOfAnLstmWithFactors) {
  EXPECT_NO_THROW(check_device(
      test_device(), {.type = "lstm", .decoder_layers = 2, .factors = {.languages = {"en"}}}));
}

TEST_P(Devices, RunningOutOfMemoryIsRecognised) {
  const auto is_recognised = [](int64_t length) {
    try {
      at::empty({length}, at::TensorOptions(test_device().traits.place));
    } catch (const std::exception& error) {
      return is_out_of_memory(error);
    }
    return false;
  };
  EXPECT_TRUE(is_recognised(int64_t{1} << 50));
  EXPECT_FALSE(is_recognised(-1));
}

std::string finding_of(Device& device) {
  try {
    check_device(device, {});
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing";
}

// What the self-check says when `Spoil` has changed the arguments of each kernel of one type.
template <typename Work, auto Spoil>
std::string finding_with() {
  const gpu::GpuBackend backend([](const gpu::Kernel& kernel) {
    gpu::Kernel changed = kernel;
    if (auto* work = std::get_if<Work>(&changed)) Spoil(*work);
    launch_on_host(changed);
  });
  return finding_of(*emulated_gpu(backend, at::kBFloat16));
}

TEST(SelfCheck, NamesTheKernelThatIsWrong) {
  constexpr auto kOtherMasks = [](auto& work) { ++work.masks.site; };
  EXPECT_THAT((finding_with<gpu::AddNormBackward, kOtherMasks>()),
              HasSubstr("the layer-norm kernel is wrong"));
  EXPECT_THAT((finding_with<gpu::SoftmaxLoss, [](auto& work) { work.differentiate = false; }>()),
              HasSubstr("the cross-entropy kernel is wrong"));
  constexpr auto kOtherMasksForKeys = [](gpu::Attend& work) {
    if (work.pass == gpu::AttentionPass::keys_backward) work.masks.threshold /= 2;
  };
  EXPECT_THAT((finding_with<gpu::Attend, kOtherMasksForKeys>()),
              HasSubstr("the attention kernel is wrong"));
}

TEST(SelfCheck, FindsAGraphThatDoesNothing) {
  struct Idle : Graph {
    void replay() override {}
  };
  struct IdleDevice : Device {
    using Device::Device;
    std::unique_ptr<Graph> capture(const std::function<void()>& /*work*/,
                                   Graph* /*sibling*/) override {
      return std::make_unique<Idle>();
    }
  };
  const gpu::GpuBackend backend(launch_on_host);
  IdleDevice idle({.backend = &backend, .replays_graphs = true});
  EXPECT_THAT(finding_of(idle), HasSubstr("a replayed graph is wrong"));
}

// Both sides end in padding, and the keys grow so that the softmax must scale its sums down.
TEST(Gpus, AttendOnTensorCoresAsRowByRow) {
  const Tensor offsets = at::tensor({0, 3, 3, 38}, at::kInt);
  for (const auto& [size, causal] : {std::pair{32, false}, {64, true}}) {
    const Tensor keys_values = at::randn({41, 2 * size});
    keys_values.slice(0, 20).mul_(4);
    const Backend::Attention inputs{at::randn({40, size}, at::kBFloat16),
                                    keys_values.to(at::kBFloat16),
                                    {offsets, offsets, 1, causal},
                                    {0.2F, 1, at::randint(INT32_MAX, {40}, at::kInt)}};
    const Tensor d_out = at::randn({40, size}, at::kBFloat16);
    const auto results_of = [&](gpu::GpuBackend::Launcher launcher) {
      const gpu::GpuBackend backend(launcher);
      Backend::Attention attention = inputs;
      backend.attention(attention);
      std::vector results = backend.attention_backward(attention, d_out);
      results.push_back(attention.out);
      return results;
    };
    const std::vector expected = results_of(launch_on_host);
    const std::vector actual = results_of(attend_in_warps_on_host);
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_TRUE(reference::is_close(actual[i], expected[i], 2e-2)) << size << ", result " << i;
      EXPECT_FALSE(actual[i].slice(0, 38).any().item<bool>());
    }
  }
}

TEST(Gpus, AreChosenByLocalRankWhetherARankSeesOneOrAll) {
  EXPECT_EQ(choose_gpu(3, 4), 3);
  EXPECT_EQ(choose_gpu(3, 1), 0);
}

TEST(Gpus, UseBf16FromAmpereOn) {
  EXPECT_EQ(choose_precision("auto", 6), at::kFloat);
  EXPECT_EQ(choose_precision("auto", 8), at::kBFloat16);
  EXPECT_EQ(choose_precision("fp32", 9), at::kFloat);
  EXPECT_THAT(refusal_of([] { choose_precision("bf16", 7); }), HasSubstr("has no bf16"));
}

TEST(GpusAcrossRanks, AreNotShared) {
  Communicator& ranks = test_ranks();
  const auto refusal = [&](int gpu) {
    return refusal_of([&] { refuse_shared_gpu(std::array{'x', static_cast<char>(gpu)}, ranks); });
  };
  EXPECT_EQ(refusal(ranks.local_rank()), "no error");
  EXPECT_THAT(
      refusal(0),
      HasSubstr(ranks.size() == 1 ? "no error" : "ranks 0 and 1 of this node would share one GPU"));
}

}  // namespace
}  // namespace tarjuma::tests
