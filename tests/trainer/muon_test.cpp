#include "trainer/loop/muon.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/randn.h>

#include <cmath>

#include "tests/helpers/devices.h"
#include "tests/helpers/reference.h"
#include "trainer/decode/consensus.h"
#include "trainer/loop/optimiser.h"

namespace tarjuma::tests {
namespace {

// The plain iteration, in float64.
Tensor newton_schulz(const Tensor& matrix) {
  Tensor x = matrix.cpu().to(at::kDouble);
  x = x / x.mm(x.t()).norm().sqrt();
  for (int step = 0; step < 3; ++step) {
    const Tensor gram = x.mm(x.t());
    x = 3.4445 * x + (-4.7750 * gram + 2.0315 * gram.mm(gram)).mm(x);
  }
  return x;
}

// Beside bfloat16, a GPU multiplies float32 with 11 bits.
double tolerance() { return std::max(1e-3, precision_of_device()); }

using MuonSteps = DeviceTest;

TEST_P(MuonSteps, OrthogonaliseAsThePlainIterationDoes) {
  const at::Device place = test_device().traits.place;
  for (const auto& [rows, columns] : {std::pair{70, 300}, {300, 70}, {33, 33}, {1, 5}}) {
    const Tensor matrices = at::randn({3, rows, columns}).to(place);
    matrices[1].zero_();
    matrices[2].mul_(1e-13);
    const Tensor result = orthogonalise(matrices);
    EXPECT_TRUE(reference::is_close(result[0], newton_schulz(matrices[0]), tolerance()));
    EXPECT_EQ(result[1].abs().max().item<float>(), 0);
    EXPECT_LT(result[2].abs().max().item<float>(), 1);
  }
}

TEST_P(MuonSteps, TakeHiddenMatricesLeaveTheRestToAdamAndSkipWhatIsNotFinite) {
  Parameters parameters(test_device().traits.place);
  const Parameter matrix = parameters.declare_hidden("matrix", {8, 25}, {Initial::constant, 0});
  const Parameter table = parameters.declare("table", {8, 25}, {Initial::constant, 0});
  parameters.allocate();
  Optimiser optimiser(parameters, {.kind = OptimiserKind::muon, .clip = 0}, test_device());
  const Tensor predictions = parameters.values().new_full({}, 7);
  const std::array gradients{at::randn({8, 25}), at::randn({8, 25})};
  matrix.gradient.copy_(gradients[0]);
  table.gradient.fill_(1);
  optimiser.apply(1, 0.1, predictions);
  Tensor expected = -0.1 * 0.2 * 5 * newton_schulz(gradients[0]);
  EXPECT_TRUE(reference::is_close(matrix.value, expected, tolerance()));
  EXPECT_NEAR(table.value.mean().item<float>(), -0.1, 1e-5);

  const Tensor before = parameters.values().clone();
  matrix.gradient.fill_(1);
  table.gradient.fill_(INFINITY);
  EXPECT_FALSE(optimiser.apply(2, 0.1, predictions).isfinite().item<bool>());
  EXPECT_TRUE(parameters.values().equal(before));

  matrix.gradient.copy_(gradients[1]);
  optimiser.apply(2, 0.1, predictions);
  const Tensor momentum = 0.9 * 0.1 * gradients[0] + 0.1 * gradients[1];
  expected -= 0.1 * 0.2 * 5 * newton_schulz(0.1 * gradients[1] + 0.9 * momentum);
  EXPECT_TRUE(reference::is_close(matrix.value, expected, tolerance()));
  EXPECT_EQ(parameters.gradients().abs().max().item<float>(), 0);
}

TARJUMA_ON_EVERY_DEVICE(MuonSteps);

TEST(Consensus, IsTheCandidateMostLikeTheRest) {
  EXPECT_EQ(find_consensus(Lines{"something else", "a red house", "a red horse", "red house"}), 1);
  EXPECT_EQ(find_consensus(Lines{"one", "two", "two"}), 1);
}

}  // namespace
}  // namespace tarjuma::tests
