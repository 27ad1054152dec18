#include "trainer/loop/self_check.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include <algorithm>
#include <cmath>

#include "datasets/factors/factor_ids.h"
#include "support/error.h"
#include "trainer/kernels/operations.h"
#include "trainer/loop/batch_runner.h"
#include "trainer/model/network.h"

namespace tarjuma {
namespace {

using Results = std::vector<Tensor>;

constexpr int64_t kRows = 150;
constexpr int64_t kWidth = 72;
constexpr int64_t kPieces = 603;
constexpr int64_t kHeads = 2;

// Makes the same inputs for any device, and remembers where their gradients go.
class Inputs {
 public:
  explicit Inputs(Device& on) : device(on) {}

  // Rounded to bfloat16, so that every precision starts from the same numbers.
  Tensor values(at::IntArrayRef shape, double scale = 1) {
    const Tensor host = at::empty(shape);
    std::generate_n(host.data_ptr<float>(), host.numel(),
                    [&] { return static_cast<float>(scale * random_.normal()); });
    return host.to(at::kBFloat16).to(device.traits.place, at::kFloat);
  }
  Tensor activations(int64_t rows, int64_t width) {
    return activations_.emplace_back(
        values({rows, width}).to(device.traits.precision).requires_grad_());
  }
  Parameter parameter(at::IntArrayRef shape, double scale = 1) {
    const Tensor value = values(shape, scale);
    return {value, gradients_.emplace_back(value.new_zeros(shape)),
            value.to(device.traits.precision)};
  }
  Affine linear(int64_t out) { return {parameter({out, kWidth}, 0.2), parameter({out})}; }
  Tensor integers(const std::vector<int32_t>& list) const {
    return at::tensor(list, at::kInt).to(device.traits.place);
  }
  Tensor ids(int64_t count, int64_t limit) {
    std::vector<int32_t> list(count);
    std::ranges::generate(list, [&] { return static_cast<int32_t>(random_.below(limit)); });
    return integers(list);
  }
  Dropout dropout(float rate) { return {rate, 1, ids(kRows, INT32_MAX)}; }

  Results with_gradients(const Tensor& out) {
    if (out.requires_grad()) out.backward(values(out.sizes()).to(out.scalar_type()));
    Results results = gradients_;
    for (const Tensor& x : activations_) results.push_back(x.grad());
    results.push_back(out.detach());
    return results;
  }

  Device& device;

 private:
  Random random_{Key(1)};
  std::vector<Tensor> activations_;
  std::vector<Tensor> gradients_;
};

void compare(Device& device, std::string_view kernel, const std::function<Results(Inputs&)>& run) {
  const auto results_on = [&](Device& which) {
    const BackendScope scope(*which.traits.backend);
    Inputs inputs(which);
    return run(inputs);
  };
  Device cpu({.backend = &Backend::cpu()});
  const Results expected = results_on(cpu);
  const Results actual = results_on(device);
  const double tolerance = device.traits.precision == at::kFloat ? 1e-3 : 5e-2;
  for (size_t i = 0; i < expected.size(); ++i) {
    const Tensor difference = actual[i].to(at::kCPU, at::kFloat) - expected[i];
    const auto error = (difference.norm() / expected[i].norm().clamp_min(1e-20)).item<double>();
    if (std::isnan(error) || error > tolerance) {
      throw Error(
          "{} is wrong on {}: it differs from the CPU by {:.2g}%. Try --precision fp32 or --device "
          "cpu, and please report this",
          kernel, device.traits.description, 100 * error);
    }
  }
}

// It has an empty sequence, as padding makes. Unless causal, the first has keys and no query.
AttentionLayout awkward_layout(const Inputs& in, bool causal) {
  const Tensor keys = in.integers({0, 9, 10, 10, kRows});
  return {causal ? keys : in.integers({0, 0, 12, 12, kRows}), keys, kHeads, causal};
}

Results attend(Inputs& in, int64_t width, bool causal) {
  const Tensor queries = in.activations(kRows, width);
  const Tensor keys_values = in.activations(kRows, 2 * width);
  return in.with_gradients(
      kernels::attention(queries, keys_values, awkward_layout(in, causal), in.dropout(0.3F)));
}

Results attend_step(Inputs& in, int64_t width) {
  const Tensor queries = in.values({3, width}).to(in.device.traits.precision);
  const Tensor keys_values = in.values({kRows, 2 * width}).to(in.device.traits.precision);
  const StepLayout layout{
      in.integers({0, 1, 40}), in.integers({1, 39, 50}), in.ids(90, kRows), 50, kHeads,
      in.values({3, 50}, 0.01)};
  return {kernels::attention_step(queries, keys_values, layout), layout.coverage};
}

template <auto Apply>
Results optimise(Inputs& in) {
  const Tensor weights = in.values({5000}, 0.01);
  const OptimiserStep step{.weights = weights,
                           .gradients = in.values({5000}),
                           .first_moments = in.values({5000}, 0.01),
                           .second_moments = in.values({5000}, 0.01).square(),
                           .predictions = weights.new_full({}, 7),
                           .step = 3,
                           .learning_rate = 0.01,
                           .weight_decay = 10,
                           .clip = 5};
  return {(Backend::current().*Apply)(step), weights, step.first_moments, step.second_moments,
          step.gradients};
}

void check_kernels(Device& device, int64_t attention_width) {
  compare(device, "the embedding kernel", [](Inputs& in) {
    return in.with_gradients(
        kernels::embed({{in.parameter({kPieces, kWidth}), in.ids(kRows, kPieces), 3},
                        {in.parameter({2, kWidth}), in.ids(kRows, 2)}}));
  });
  for (const bool gelu : {false, true}) {
    compare(device, gelu ? "the GELU kernel" : "the linear kernel", [&](Inputs& in) {
      const Tensor x = in.activations(kRows, kWidth);
      return in.with_gradients((gelu ? kernels::linear_gelu : kernels::linear)(x, in.linear(200)));
    });
  }
  compare(device, "the dropout kernel", [](Inputs& in) {
    const Tensor x = in.activations(kRows, kWidth);
    return in.with_gradients(kernels::dropout(x, in.dropout(0.3F)));
  });
  compare(device, "the layer-norm kernel", [](Inputs& in) {
    const Tensor x = in.activations(kRows, kWidth);
    const Tensor residual = in.activations(kRows, kWidth);
    const Affine norm{in.parameter({kWidth}), in.parameter({kWidth})};
    const auto [out, sum] =
        kernels::add_norm_keeping_sum(x, residual, in.dropout(0.3F), norm, 1e-5F);
    return in.with_gradients(out + sum);
  });
  for (const bool causal : {false, true}) {
    compare(device, "the attention kernel",
            [&](Inputs& in) { return attend(in, attention_width, causal); });
  }
  compare(device, "the decoding kernel",
          [&](Inputs& in) { return attend_step(in, attention_width); });
  compare(device, "the cross-entropy kernel", [](Inputs& in) {
    const Tensor x = in.activations(kRows, kWidth);
    const Affine output = in.linear(kPieces);
    return in.with_gradients(
        kernels::predict(x, output, {in.ids(kRows, kPieces + 50).sub(50).clamp_min(-1), 0.1F}));
  });
  compare(device, "the kernel that chooses pieces", [](Inputs& in) {
    const Tensor logits = in.values({kRows, kPieces}, 3);
    const Choices choices = Backend::current().choose(logits, in.values({kPieces}).zero_(), 5);
    return Results{logits.gather(1, choices.pieces), choices.log_probabilities, choices.log_sums};
  });
  compare(device, "the Adam kernel", optimise<&Backend::adam>);
  compare(device, "the SGD kernel", optimise<&Backend::sgd>);
}

// Its batches all have one shape, so a device with graphs replays each after the first.
class SmallModel {
 public:
  SmallModel(Device& device, const ModelOptions& like, Objective objective, int64_t width)
      : objective_(objective),
        network_(
            {.type = like.type,
             .layers = 2,
             .decoder_layers = has_source(objective) ? 1 : 0,
             .heads = kHeads,
             .width = width,
             .feed_forward = kWidth,
             .positions = 64,
             .dropout = 0.1,
             .attention_dropout = 0.1,
             .vocabulary_size = kPieces,
             .languages = {"a"},
             .factors = like.factors.languages.empty() ? FactorSizes() : FactorSizes{4, 4, {"a"}}},
            device.traits.place, device.traits.precision, Use::training),
        runner_(network_.model, device) {
    network_.parameters.initialise(Key(1));
    learn(0);
  }

  Results learn(uint64_t seed) {
    Random random{Key(seed)};
    Batch batch;
    for (const int length : {41, 7, 20}) {
      Sequence sequence{.languages = std::vector<int32_t>(length), .key = Key(seed).with(length)};
      for (int i = 0; i < length; ++i) {
        sequence.tokens.push_back(static_cast<Token>(random.below(kPieces)));
        sequence.positions.push_back(i);
        sequence.factors.push_back(pack_factor(Factor::tag, i % 4));
        if (i % 3 != 0 && !has_source(objective_)) continue;
        sequence.predicted.push_back(i);
        sequence.targets.push_back(static_cast<Token>(random.below(kPieces)));
      }
      if (has_source(objective_))
        sequence.source.tokens.assign(sequence.targets.begin() + 2, sequence.targets.end());
      batch.append(sequence);
    }
    network_.parameters.gradients().zero_();
    runner_.learn(objective_, batch);
    return {network_.parameters.gradients().clone(), runner_.score().clone()};
  }

 private:
  Objective objective_;
  Network network_;
  BatchRunner runner_;
};

void check_model(Device& device, const ModelOptions& like, Objective objective, int64_t width) {
  const bool replays = device.traits.replays_graphs && !like.is_recurrent();
  compare(device, replays ? "a replayed graph" : "the whole model",
          [&](Inputs& in) { return SmallModel(in.device, like, objective, width).learn(1); });
}

}  // namespace

void check_device(Device& device, const ModelOptions& model) {
  const BackendScope scope(*device.traits.backend);
  const int64_t width = model.is_recurrent() ? kWidth : kHeads * (model.width / model.heads);
  check_kernels(device, width);
  if (!model.is_recurrent()) check_model(device, model, Objective::mlm, width);
  if (model.has_decoder()) check_model(device, model, Objective::mt, width);
}

}  // namespace tarjuma
