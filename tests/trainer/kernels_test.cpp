#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/tensor.h>
#include <fmt/format.h>

#include <cmath>

#include "tests/helpers/reference.h"
#include "trainer/kernels/backend.h"
#include "trainer/kernels/operations.h"

namespace tarjuma::tests {
namespace {

using reference::is_close;

// Widths below, at and past a vector, and row counts past a task.
const std::vector<std::pair<int64_t, int64_t>> kShapes{{0, 8},   {1, 1},   {3, 5},     {7, 16},
                                                       {65, 17}, {33, 64}, {130, 257}, {70, 520}};

Tensor on_device(const Tensor& tensor) { return tensor.to(test_device().traits.place); }
Tensor as_activations(const Tensor& tensor) { return tensor.to(test_device().traits.precision); }

// Float32 on the device, in values that its precision holds exactly.
Tensor normal(at::IntArrayRef shape, double scale = 1) {
  return on_device(as_activations(at::randn(shape) * scale).to(at::kFloat));
}
Tensor plain_copy(const Tensor& tensor) { return tensor.to(at::kCPU, at::kDouble); }
Tensor random_ids(int64_t count, int64_t limit) {
  return on_device(at::randint(limit, {count}, at::kInt));
}
Dropout random_dropout(float rate, int64_t rows) { return {rate, 7, random_ids(rows, INT32_MAX)}; }

// An input, with its float64 twin.
struct Input {
  explicit Input(at::IntArrayRef shape, double scale = 1)
      : fused(as_activations(normal(shape, scale)).requires_grad_()),
        plain(reference::leaf(fused)) {}

  testing::AssertionResult has_same_gradient(double tolerance = precision_of_device()) const {
    return is_close(fused.grad(), plain.grad(), tolerance);
  }

  Tensor fused;
  Tensor plain;
};

// A parameter whose gradient does not start at zero, since kernels must add to it.
struct Weight {
  explicit Weight(at::IntArrayRef shape, double scale = 1)
      : earlier(plain_copy(normal(shape))),
        fused{normal(shape, scale), on_device(earlier.to(at::kFloat))},
        plain(reference::leaf(fused.value)) {
    fused.operand = as_activations(fused.value);
  }

  testing::AssertionResult has_same_gradient() const {
    return is_close(fused.gradient, plain.grad().defined() ? plain.grad() + earlier : earlier);
  }

  Tensor earlier;
  Parameter fused;
  Tensor plain;
};

// Compares the values, and runs both backward passes from the same gradient.
void compare_and_differentiate(const Tensor& fused, const Tensor& plain,
                               double tolerance = precision_of_device()) {
  EXPECT_TRUE(is_close(fused, plain, tolerance));
  const Tensor gradient = normal(fused.sizes());
  fused.backward(as_activations(gradient));
  plain.backward(plain_copy(gradient));
}

using Kernels = DeviceTest;
TARJUMA_ON_EVERY_DEVICE(Kernels);

TEST_P(Kernels, ProductsOfEveryFormAndSize) {
  const std::vector<std::array<int64_t, 3>> sizes{{1, 1, 1},      {5, 3, 2},    {1, 300, 70},
                                                  {49, 1, 65},    {97, 257, 1}, {1100, 40, 33},
                                                  {61, 520, 531}, {4, 0, 4}};
  for (const auto [rows, depth, columns] : sizes) {
    for (int form = 0; form < 8; ++form) {
      SCOPED_TRACE(fmt::format("{} x {} x {}, form {}", rows, depth, columns, form));
      const Tensor a = (form & 1) != 0 ? normal({depth, rows}).t() : normal({rows, depth});
      const Tensor b = (form & 2) != 0 ? normal({columns, depth}).t() : normal({depth, columns});
      const bool accumulate = (form & 4) != 0;
      const Tensor out = normal({rows, columns});
      const Tensor expected =
          plain_copy(a).mm(plain_copy(b)) + plain_copy(out) * (accumulate ? 1 : 0);
      if (!accumulate) out.fill_(NAN);
      Backend::current().multiply(as_activations(a), as_activations(b), out, accumulate);
      EXPECT_TRUE(is_close(out, expected));
    }
  }
}

TEST_P(Kernels, ProductsWithPreparedFactors) {
  const std::vector<std::array<int64_t, 3>> sizes{
      {1, 1, 1}, {5, 3, 2}, {1, 300, 70}, {7, 130, 129}, {301, 523, 83}};
  const Backend& backend = Backend::current();
  for (const auto [rows, depth, columns] : sizes) {
    SCOPED_TRACE(fmt::format("{} x {} x {}", rows, depth, columns));
    const Tensor a = as_activations(normal({rows, depth}));
    const Tensor b = as_activations(normal({columns, depth})).t();
    const Tensor bias = as_activations(normal({columns}));
    const Tensor product = plain_copy(a).mm(plain_copy(b));
    for (const Packing packing : {Packing::exact, Packing::int8}) {
      const double tolerance = packing == Packing::int8 ? 3e-2 : precision_of_device();
      const Tensor prepared = backend.prepare_factor(b, packing);
      Tensor out = a.new_full({rows, columns}, NAN);
      backend.multiply(a, prepared, out, /*accumulate=*/false);
      EXPECT_TRUE(is_close(out, product, tolerance));
      backend.multiply_add(a, prepared, bias, out);
      backend.multiply(a, prepared, out, /*accumulate=*/true);
      EXPECT_TRUE(is_close(out, 2 * product + plain_copy(bias), tolerance));
    }
  }
}

// The largest bytes on both sides, of either sign, and a column of zeros.
TEST_P(Kernels, Int8ProductsDoNotOverflow) {
  const Tensor a = normal({2, 4096}).fill_(1);
  a.select(1, 0).zero_();
  const Tensor b = on_device(at::tensor({1.0F, -1.0F, 0.0F})).repeat({4096, 1});
  const Tensor out = normal({2, 3});
  const Backend& backend = Backend::current();
  backend.multiply(as_activations(a), backend.prepare_factor(as_activations(b), Packing::int8), out,
                   /*accumulate=*/false);
  EXPECT_TRUE(is_close(out, plain_copy(a).mm(plain_copy(b))));
}

TEST(CpuProducts, DoNotDependOnThreads) {
  const Tensor a = at::randn({300, 700});
  const Tensor b = at::randn({700, 200});
  const auto product = [&](int threads) {
    at::set_num_threads(threads);
    Tensor out = a.new_empty({300, 200});
    Backend::current().multiply(a, b, out, false);
    return out;
  };
  EXPECT_TRUE(product(1).equal(product(7)));
}

TEST_P(Kernels, Embed) {
  for (const auto& [rows, width] : kShapes) {
    const Weight tokens({11, width});
    const Weight languages({2, width});
    const Tensor token_ids = random_ids(rows, 11);
    const Tensor language_ids = random_ids(rows, 2);
    compare_and_differentiate(
        kernels::embed({{tokens.fused, token_ids}, {languages.fused, language_ids}}),
        tokens.plain.index_select(0, token_ids.cpu()) +
            languages.plain.index_select(0, language_ids.cpu()));
    EXPECT_TRUE(tokens.has_same_gradient());
    EXPECT_TRUE(languages.has_same_gradient());
  }
}

TEST_P(Kernels, LinearWithAndWithoutGelu) {
  for (const auto& [rows, width] : kShapes) {
    for (const bool gelu : {false, true}) {
      const Input x({rows, 19});
      const Weight weight({width, 19});
      const Weight bias({width});
      const Tensor plain = at::linear(x.plain, weight.plain, bias.plain);
      const auto operation = gelu ? kernels::linear_gelu : kernels::linear;
      compare_and_differentiate(operation(x.fused, {weight.fused, bias.fused}),
                                gelu ? at::gelu(plain) : plain);
      EXPECT_TRUE(x.has_same_gradient());
      EXPECT_TRUE(weight.has_same_gradient());
      EXPECT_TRUE(bias.has_same_gradient());
    }
  }
}

TEST_P(Kernels, Dropout) {
  for (const auto& [rows, width] : kShapes) {
    const Input x({rows, width});
    const Dropout dropout = random_dropout(0.3F, rows);
    compare_and_differentiate(kernels::dropout(x.fused, dropout),
                              reference::dropout(x.plain, dropout));
    EXPECT_TRUE(x.has_same_gradient());
  }
}

TEST_P(Kernels, DropoutHasItsRateAndNoPattern) {
  constexpr int64_t kSide = 1000;
  Dropout dropout = random_dropout(0.1F, kSide);
  const Tensor ones = as_activations(normal({kSide, kSide}).fill_(1));
  const auto standardised_mask = [&] {
    return ((kernels::dropout(ones, dropout) == 0).to(at::kDouble) - 0.1) / 0.3;
  };
  const auto sigmas = [](const Tensor& x) { return std::abs(x.mean().item<double>()) * kSide; };
  const Tensor mask = standardised_mask();
  EXPECT_LT(sigmas(mask), 4.5);
  for (const int64_t shift : {1, 2, 16}) {
    EXPECT_LT(sigmas(mask * mask.roll(shift, 0)), 4.5);
    EXPECT_LT(sigmas(mask * mask.roll(shift, 1)), 4.5);
  }
  ++dropout.site;
  EXPECT_LT(sigmas(mask * standardised_mask()), 4.5);
}

TEST_P(Kernels, AddNorm) {
  for (const auto& [rows, width] : kShapes) {
    for (const bool whole : {false, true}) {
      const Input x({rows, width});
      const Input residual({rows, width});
      const Weight gain({width});
      const Weight bias({width});
      const Dropout dropout = random_dropout(whole ? 0.2F : 0, rows);
      const Tensor sum = whole ? reference::dropout(x.plain, dropout) + residual.plain : x.plain;
      compare_and_differentiate(kernels::add_norm(x.fused, whole ? residual.fused : Tensor(),
                                                  dropout, {gain.fused, bias.fused}, 1e-3F),
                                at::layer_norm(sum, {width}, gain.plain, bias.plain, 1e-3));
      EXPECT_TRUE(x.has_same_gradient());
      EXPECT_TRUE(!whole || residual.has_same_gradient());
      EXPECT_TRUE(gain.has_same_gradient());
      EXPECT_TRUE(bias.has_same_gradient());
    }
  }
}

void check_attention(const std::vector<int32_t>& query_offsets,
                     const std::vector<int32_t>& key_offsets, int64_t head_size, double scale = 1,
                     double tolerance = precision_of_device()) {
  constexpr int64_t kHeads = 3;
  for (const bool causal : {false, true}) {
    for (const float rate : {0.0F, 0.25F}) {
      SCOPED_TRACE(fmt::format("head size {}, causal {}, dropout {}", head_size, causal, rate));
      const Input queries({query_offsets.back(), kHeads * head_size}, scale);
      const Input keys({key_offsets.back(), 2 * kHeads * head_size}, scale);
      const AttentionLayout layout{on_device(at::tensor(query_offsets, at::kInt)),
                                   on_device(at::tensor(key_offsets, at::kInt)), kHeads, causal};
      const Dropout dropout = random_dropout(rate, query_offsets.back());
      compare_and_differentiate(kernels::attention(queries.fused, keys.fused, layout, dropout),
                                reference::attention(queries.plain, keys.plain, layout, dropout),
                                tolerance);
      EXPECT_TRUE(queries.has_same_gradient(tolerance));
      EXPECT_TRUE(keys.has_same_gradient(tolerance));
    }
  }
}

TEST_P(Kernels, SelfAttention) {
  const std::vector<int32_t> offsets{0, 1, 3, 20, 52, 85, 215};
  for (const int64_t head_size : {1, 5, 16, 32, 40, 70, 256})
    check_attention(offsets, offsets, head_size);
}

TEST_P(Kernels, AttentionWithFewerQueriesOrNone) {
  check_attention({0, 0, 5, 5, 44}, {0, 9, 50, 51, 307}, 32);
}

TEST_P(Kernels, AttentionWithScoresThatOverflowExp) {
  check_attention({0, 45}, {0, 45}, 16, 8, 20 * precision_of_device());
}

TEST_P(Kernels, AStepAttendsToTheRowsThatItLists) {
  for (const int64_t head_size : {1, 16, 37}) {
    const Input queries({3, 2 * head_size});
    const Input cache({20, 4 * head_size});
    const Tensor index = random_ids(60, 20);
    const Tensor offsets = on_device(at::tensor({0, 1, 18, 60}, at::kInt));
    const StepLayout layout{offsets.slice(0, 0, 3), offsets.diff(), index, 42, 2,
                            normal({3, 42}).zero_()};
    EXPECT_TRUE(
        is_close(kernels::attention_step(queries.fused, cache.fused, layout),
                 reference::attention(queries.plain, cache.plain.index_select(0, index.cpu()),
                                      {at::tensor({0, 1, 2, 3}, at::kInt), offsets, 2}, {})));
    EXPECT_TRUE(is_close(layout.coverage.sum(1), at::tensor({1.0, 1.0, 1.0})));
  }
}

TEST_P(Kernels, ChooseTheLikeliestPiecesThatAreNotBanned) {
  for (const int64_t pieces : {9, 16, 1003}) {
    const Tensor logits = on_device(at::randn({5, pieces}) * 30);
    const Tensor bans = (random_ids(pieces, 3) == 0).to(at::kFloat) * -1e30;
    bans.slice(0, 0, 4).zero_();
    const Choices choices = Backend::current().choose(logits, bans, 4);
    const auto [best, which] = (plain_copy(logits).log_softmax(1) + plain_copy(bans)).topk(4);
    EXPECT_TRUE(choices.pieces.cpu().equal(which));
    EXPECT_TRUE(is_close(choices.log_probabilities, best));
  }
}

TEST_P(Kernels, PredictInChunks) {
  for (const auto& [rows, pieces] : kShapes) {
    for (const int64_t logits_per_chunk : {int64_t{1}, 10 * pieces, int64_t{1} << 24}) {
      const Input hidden({rows, 21});
      const Weight table({pieces, 21}, 0.3);
      const Weight bias({pieces}, pieces == 64 ? 100 : 1);
      const Tensor targets = random_ids(rows, pieces);
      const Tensor logits = at::linear(hidden.plain, table.plain, bias.plain);
      const Tensor loss = reference::summed_cross_entropy(logits, targets);
      reference::summed_cross_entropy(logits, targets, 0.25).backward();
      const Affine output{table.fused, bias.fused};
      const Tensor score =
          kernels::predict(hidden.fused, output, {targets, 0.25}, logits_per_chunk);
      EXPECT_TRUE(is_close(score[kLoss], loss));
      EXPECT_NEAR(score[kCorrect].item<double>(),
                  (logits.argmax(1) == targets.cpu()).sum().item<double>(),
                  100 * precision_of_device());
      EXPECT_EQ(score[kPredictions].item<int64_t>(), rows);
      // Without a gradient, the score is the same and nothing more is added.
      EXPECT_TRUE(is_close(kernels::predict(hidden.fused.detach(), output, {targets}), score));
      EXPECT_TRUE(hidden.has_same_gradient(5 * precision_of_device()));
      EXPECT_TRUE(table.has_same_gradient());
      EXPECT_TRUE(bias.has_same_gradient());
    }
  }
}

OptimiserStep random_adam_step(int64_t length) {
  const Tensor weights = normal({length});
  return {.weights = weights,
          .gradients = weights.new_zeros({length}),
          .first_moments = weights.new_zeros({length}),
          .second_moments = weights.new_zeros({length}),
          .predictions = weights.new_full({}, 4),
          .learning_rate = 0.01,
          .weight_decay = 0.1,
          .clip = 1};
}

TEST_P(Kernels, ClippedAdamW) {
  for (const int64_t length : {1, 37, 40'001}) {
    OptimiserStep step = random_adam_step(length);
    Tensor weights = plain_copy(step.weights);
    Tensor first = weights * 0;
    Tensor second = weights * 0;
    for (const double scale : {10.0, 1e-3, 1.0, 1e-7}) {
      step.gradients.copy_(normal({length}) * scale);
      Tensor gradient = plain_copy(step.gradients) / 4;
      const Tensor norm = gradient.norm();
      gradient = gradient / norm.clamp_min(1);
      first = 0.9 * first + 0.1 * gradient;
      second = 0.999 * second + 0.001 * gradient * gradient;
      const Tensor deviation = (second / (1 - std::pow(0.999, step.step))).sqrt() + 1e-8;
      weights =
          weights * (1 - 0.01 * 0.1) - 0.01 * first / (1 - std::pow(0.9, step.step)) / deviation;

      EXPECT_TRUE(is_close(Backend::current().adam(step), norm, 1e-5));
      EXPECT_TRUE(is_close(step.weights, weights, 1e-6));
      EXPECT_FALSE(step.gradients.any().item<bool>());
      ++step.step;
    }
  }
}

TEST_P(Kernels, AdamIgnoresGradientsThatAreNotFinite) {
  const OptimiserStep step = random_adam_step(100);
  const Tensor before = step.weights.clone();
  step.gradients.fill_(1)[50].fill_(NAN);
  EXPECT_FALSE(std::isfinite(Backend::current().adam(step).item<double>()));
  EXPECT_TRUE(step.weights.equal(before));
  EXPECT_FALSE(step.gradients.any().item<bool>());
  EXPECT_FALSE(step.second_moments.any().item<bool>());
}

TEST_P(Kernels, SgdDividesClipsAndSkipsWhatIsNotFinite) {
  OptimiserStep step = random_adam_step(40'000);
  step.gradients.normal_();
  const Tensor expected =
      step.weights - step.gradients / step.gradients.norm() * step.learning_rate;
  EXPECT_GT(Backend::current().sgd(step).item<double>(), 1);
  EXPECT_TRUE(is_close(step.weights, expected, 1e-6));
  step.gradients[3].fill_(NAN);
  EXPECT_FALSE(std::isfinite(Backend::current().sgd(step).item<double>()));
  EXPECT_TRUE(is_close(step.weights, expected, 1e-6));
  EXPECT_FALSE(step.gradients.any().item<bool>());
}

}  // namespace
}  // namespace tarjuma::tests
