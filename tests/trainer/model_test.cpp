#include <ATen/TensorOperators.h>

#include <cmath>

#include "tests/helpers/fixtures.h"
#include "tests/helpers/reference.h"
#include "trainer/loop/batch_runner.h"
#include "trainer/model/safetensors.h"
#include "trainer/objectives/language_modelling.h"

namespace tarjuma::tests {
namespace {

using reference::is_close;

class Model : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;
    parameters_ =
        std::make_unique<Parameters>(test_device().traits.place, test_device().traits.precision);
    model_ = std::make_unique<Transformer>(
        ModelOptions{.layers = 3,
                     .heads = 3,
                     .width = 24,
                     .feed_forward = 50,
                     .positions = 25,
                     .dropout = 0.1,
                     .attention_dropout = draws_own_attention_masks() ? 0 : 0.2,
                     .vocabulary_size = 101,
                     .languages = {"hi", "mr"}},
        *parameters_);
    parameters_->allocate();
    parameters_->initialise(Key(1));
  }

  static DeviceBatch sent(const Batch& batch) { return {batch, test_device().traits.place}; }

  static std::vector<Sequence> random_sequences(Objective objective) {
    Random random(Key(2));
    std::vector<Sequence> sequences;
    for (const int length : {40, 1, 7, 33, 2}) {
      Sequence& sequence = sequences.emplace_back(Sequence{.key = Key(random.bits())});
      for (int i = 0; i < length; ++i) {
        sequence.tokens.push_back(static_cast<Token>(random.below(101)));
        sequence.positions.push_back(i % 25);
        sequence.languages.push_back(i / 25);
        if (objective == Objective::clm ? i + 1 == length : i % 4 != 1) continue;
        sequence.predicted.push_back(i);
        sequence.targets.push_back(static_cast<Token>(random.below(101)));
      }
    }
    return sequences;
  }
  static Batch random_batch(Objective objective) {
    return pack(random_sequences(objective), 1000)[0];
  }

  NamedTensors plain_weights() const {
    NamedTensors weights = parameters_->by_name(parameters_->values());
    for (auto& [name, weight] : weights) weight = reference::leaf(weight);
    return weights;
  }

  std::unique_ptr<Parameters> parameters_;
  std::unique_ptr<Transformer> model_;
};
TARJUMA_ON_EVERY_DEVICE(Model);

TEST_P(Model, LossAndGradientsMatchPlainAtenWithDropoutOn) {
  for (const Objective objective : {Objective::mlm, Objective::clm}) {
    const Batch batch = random_batch(objective);
    const NamedTensors weights = plain_weights();
    const Tensor loss = reference::xlm_loss(weights, model_->options(), {batch, at::kCPU},
                                            objective == Objective::clm);
    loss.backward();
    parameters_->gradients().zero_();
    EXPECT_TRUE(is_close(learn_batch(*model_, objective, sent(batch))[kLoss], loss));
    for (const auto& [name, gradient] : parameters_->by_name(parameters_->gradients())) {
      EXPECT_TRUE(is_close(gradient, weights.at(name).grad(), 2 * precision_of_device())) << name;
    }
  }
}

TEST_P(Model, EvaluationHasNoDropoutAndNoGradient) {
  const Batch batch = random_batch(Objective::mlm);
  ModelOptions options = model_->options();
  options.dropout = options.attention_dropout = 0;
  EXPECT_TRUE(is_close(evaluate_batch(*model_, Objective::mlm, sent(batch))[kLoss],
                       reference::xlm_loss(plain_weights(), options, {batch, at::kCPU}, false)));
  EXPECT_FALSE(parameters_->gradients().any().item<bool>());
}

TEST_P(Model, MicroBatchesAddUpToTheWholeBatch) {
  const Tensor whole_score =
      learn_batch(*model_, Objective::mlm, sent(random_batch(Objective::mlm)));
  const Tensor whole = parameters_->gradients().clone();
  parameters_->gradients().zero_();
  Tensor score = whole_score * 0;
  // One of these has a single token, and so nothing to predict.
  for (const Batch& batch : pack(random_sequences(Objective::mlm), 1)) {
    score += learn_batch(*model_, Objective::mlm, sent(batch));
  }
  EXPECT_TRUE(is_close(score, whole_score));
  EXPECT_TRUE(is_close(parameters_->gradients(), whole));
}

TEST_P(Model, PaddingAndReplayingChangeNothing) {
  BatchRunner runner(*model_, test_device());
  for (const Objective objective : {Objective::mlm, Objective::clm}) {
    std::vector<Sequence> sequences = random_sequences(objective);
    for (int turn = 0; turn < 3; ++turn) {
      std::ranges::rotate(sequences, sequences.begin() + 1);
      const Batch batch = pack(std::span(sequences).first(4 + turn % 2), 1000)[0];
      parameters_->gradients().zero_();
      const Tensor score = learn_batch(*model_, objective, sent(batch));
      const Tensor gradients = parameters_->gradients().clone();
      parameters_->gradients().zero_();
      runner.score().zero_();
      runner.learn(objective, batch);
      EXPECT_TRUE(is_close(runner.score(), score));
      EXPECT_TRUE(runner.score()[kPredictions].equal(score[kPredictions]));
      EXPECT_TRUE(is_close(parameters_->gradients(), gradients));
    }
  }
  EXPECT_EQ(runner.graphs() > 0, test_device().traits.replays_graphs);
  EXPECT_LT(runner.graphs(), 6);
}

TEST_P(Model, GradientsAreFinalWhenAnnounced) {
  std::vector<Tensor> announced;
  learn_batch(*model_, Objective::mlm, sent(random_batch(Objective::mlm)), [&](int64_t offset) {
    announced.push_back(parameters_->gradients().slice(0, offset).clone());
  });
  ASSERT_EQ(announced.size(), 3);
  EXPECT_LT(announced[0].numel(), announced[2].numel());
  for (const Tensor& tail : announced)
    EXPECT_TRUE(parameters_->gradients().slice(0, -tail.numel()).equal(tail));
}

TEST_P(Model, StartsAsXlmDoes) {
  const NamedTensors weights = parameters_->by_name(parameters_->values());
  EXPECT_NEAR(weights.at("tokens").std().item<double>(), 1 / std::sqrt(24), 0.015);
  EXPECT_NEAR(weights.at("encoder.0.contract.weight").abs().max().item<double>(), 1 / std::sqrt(50),
              0.002);
  EXPECT_EQ(weights.at("encoder.2.attention_norm.weight").sum().item<double>(), 24);
  EXPECT_FALSE(weights.at("encoder.0.query.weight").equal(weights.at("encoder.1.query.weight")));
}

TEST_P(Model, SafetensorsRoundTripAndRefusals) {
  const fs::path file = path("weights");
  write_safetensors(file, parameters_->by_name(parameters_->values()));
  const NamedTensors target = parameters_->by_name(parameters_->gradients());
  read_safetensors(file, target);
  EXPECT_TRUE(parameters_->gradients().equal(parameters_->values()));

  EXPECT_THAT(refusal_of([&] { read_safetensors(file, {{"tokens", target.at("languages")}}); }),
              HasSubstr("no float32 tensor tokens of shape [2,24]"));
  fs::resize_file(file, fs::file_size(file) - 1);
  EXPECT_THAT(refusal_of([&] { read_safetensors(file, target); }), HasSubstr("cut short"));
  flip_byte(file, 6);
  EXPECT_THAT(refusal_of([&] { read_safetensors(file, target); }), HasSubstr("not a safetensors"));
}

}  // namespace
}  // namespace tarjuma::tests
