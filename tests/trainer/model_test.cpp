#include <ATen/TensorOperators.h>
#include <c10/core/GradMode.h>

#include <cmath>

#include "tests/helpers/fixtures.h"
#include "tests/helpers/reference.h"
#include "trainer/kernels/operations.h"
#include "trainer/loop/batch_runner.h"
#include "trainer/model/model_folder.h"
#include "trainer/model/network.h"
#include "trainer/model/safetensors.h"
#include "trainer/objectives/losses.h"

namespace tarjuma::tests {
namespace {

using reference::is_close;

class Model : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped()) build("xlm", 0);
  }

  void build(const std::string& type, int64_t decoder_layers,
             const std::function<void(ModelOptions&)>& change = {}) {
    ModelOptions options{.type = type,
                         .layers = 3,
                         .decoder_layers = decoder_layers,
                         .heads = 3,
                         .width = 24,
                         .feed_forward = 50,
                         .positions = 25,
                         .dropout = 0.1,
                         .attention_dropout = 0.2,
                         .vocabulary_size = 101,
                         .languages = {"hi", "mr"}};
    if (change) change(options);
    network_.emplace(options, test_device().traits.place, test_device().traits.precision,
                     Use::training);
    parameters_ = &network_->parameters;
    model_ = &network_->model;
    parameters_->initialise(Key(1));
    for (const auto& [name, weight] : parameters_->by_name(parameters_->values())) {
      if (!weight.any().item<bool>() && change) weight.normal_(0, 0.2);
    }
    parameters_->update_operands();
  }

  static void add_factors(ModelOptions& options) { options.factors = {9, 6, {"mr"}}; }
  static int32_t random_factors(Random& random) {
    const auto draw = [&](Factor factor, int64_t size) {
      return pack_factor(factor, static_cast<int32_t>(random.below(size)));
    };
    const int32_t stem = draw(Factor::stem, 9);
    const int32_t tag = draw(Factor::tag, 6);
    return stem | tag | draw(Factor::part, kWordParts);
  }

  void expect_gradients(const NamedTensors& weights) const {
    for (const auto& [name, gradient] : parameters_->by_name(parameters_->gradients())) {
      const Tensor& expected = weights.at(name).grad();
      EXPECT_TRUE(is_close(gradient, expected.defined() ? expected : weights.at(name) * 0,
                           2 * precision_of_device()))
          << name;
    }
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
        if (objective == Objective::mt) {
          if (i % 2 == 0) sequence.source.tokens.push_back(static_cast<Token>(random.below(101)));
        } else if (objective == Objective::clm ? i + 1 == length : i % 4 != 1) {
          continue;
        }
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

  std::optional<Network> network_;
  const Parameters* parameters_ = nullptr;
  const tarjuma::Model* model_ = nullptr;
};
TARJUMA_ON_EVERY_DEVICE(Model);

TEST_P(Model, LossAndGradientsMatchPlainAtenWithDropoutOn) {
  const std::vector<std::tuple<std::string, int64_t, Objective>> cases{
      {"xlm", 0, Objective::mlm},         {"xlm", 0, Objective::clm},
      {"xlm", 2, Objective::mt},          {"transformer", 2, Objective::mlm},
      {"transformer", 2, Objective::clm}, {"transformer", 2, Objective::mt}};
  for (const auto& [type, decoder_layers, objective] : cases) {
    SCOPED_TRACE(fmt::format("{} {}", type, name_of(objective)));
    build(type, decoder_layers);
    const Batch batch = random_batch(objective);
    const DeviceBatch on_host(batch, at::kCPU);
    const NamedTensors weights = plain_weights();
    const Tensor logits =
        reference::transformer_logits(weights, model_->options(), on_host, objective);
    reference::summed_cross_entropy(logits, on_host.targets, has_source(objective) ? 0.1 : 0)
        .backward();
    EXPECT_TRUE(is_close(learn_batch(*model_, objective, sent(batch), 0.1)[kLoss],
                         reference::summed_cross_entropy(logits, on_host.targets)));
    expect_gradients(weights);
  }
}

TEST_P(Model, TheLstmAndTrueFactorsMatchPlainAtenWithDropoutOn) {
  const std::vector<std::pair<std::string, std::function<void(ModelOptions&)>>> cases{
      {"lstm", [](ModelOptions& options) { options.layers = 2; }},
      {"lstm",
       [](ModelOptions& options) { options.bidirectional = options.tied_embeddings = true; }},
      {"lstm",
       [](ModelOptions& options) {
         options.layers = 1;
         options.width = 70;
         options.embedding_scale = 3;
         add_factors(options);
       }},
      {"transformer", add_factors}};
  for (const auto& [type, change] : cases) {
    build(type, 2, change);
    const ModelOptions& options = model_->options();
    Batch batch = random_batch(Objective::mt);
    Random random(Key(4));
    for (auto* factors : {&batch.factors, &batch.source.factors})
      std::ranges::generate(*factors, [&] { return random_factors(random); });
    const DeviceBatch on_host(batch, at::kCPU);
    const NamedTensors weights = plain_weights();
    Tensor states;
    const Tensor logits =
        type == "lstm"
            ? reference::lstm_logits(weights, options, on_host, &states)
            : reference::transformer_logits(weights, options, on_host, Objective::mt, &states);
    const Tensor loss = reference::summed_cross_entropy(logits, on_host.targets);
    (options.factors.languages.empty() ? loss
                                       : loss + reference::tag_loss(weights, on_host, states))
        .backward();
    EXPECT_TRUE(is_close(learn_batch(*model_, Objective::mt, sent(batch))[kLoss], loss));
    expect_gradients(weights);
  }
}

TEST_P(Model, DecodingReadsEachPiecesLikeliestTagWithTheNextPiece) {
  if (test_device().traits.precision != at::kFloat)
    GTEST_SKIP() << "rounding may choose another tag";
  const c10::NoGradGuard no_gradients;
  for (const char* type : {"transformer", "lstm"}) {
    build(type, 2, add_factors);
    const NamedTensors weights = parameters_->by_name(parameters_->values());
    Random random(Key(5));
    const Sentence source{{1, 7, 8, 1}, 1, {0, random_factors(random), random_factors(random), 0}};
    const std::vector<Prompt> prompts{{source, 0}, {source, 1}};
    const auto decoding = model_->start(prompts, /*tracks_coverage=*/false);
    std::vector<Sentence> written{{{1}, 0}, {{1}, 1}};
    for (int step = 1; step <= 6; ++step) {
      std::swap(written[0], written[1]);
      const Tensor logits = decoding->step(
          std::array{1, 0}, std::array{written[0].tokens.back(), written[1].tokens.back()});
      for (int row = 0; row < 2; ++row) {
        Sentence& target = written[row];
        target.tokens.push_back(static_cast<Token>(random.below(101)));
        Batch batch;
        batch.append(Sequence::translation(source, target));
        const Tensor states = model_->read(Objective::mt, sent(batch), {});
        EXPECT_TRUE(is_close(logits[row], kernels::linear(states, model_->output())[-1]));
        const Tensor tags =
            weights.at("factors.output.weight").mv(states[-1]) + weights.at("factors.output.bias");
        const bool is_tagged = step > 1 && target.language == 1;
        target.factors.push_back(
            is_tagged ? pack_factor(Factor::tag, tags.argmax().item<int32_t>() + 1) : 0);
      }
    }
  }
}

TEST_P(Model, CachedDecodingEqualsUncached) {
  const c10::NoGradGuard no_gradients;
  for (const char* type : {"xlm", "transformer", "lstm"}) {
    build(type, 2);
    const std::vector<Prompt> prompts{{{{1, 7, 8, 9, 1}, 0}, 1}, {{{1, 30, 1}, 1}, 0}};
    const auto decoding = model_->start(prompts, /*tracks_coverage=*/true);
    std::vector<std::pair<size_t, std::vector<Token>>> rows{{0, {}}, {1, {}}};
    Random random(Key(3));
    for (int step = 1; step <= 8; ++step) {
      std::vector<int32_t> parents;
      std::vector<Token> tokens;
      Batch batch;
      const auto before = std::exchange(rows, {});
      for (int64_t count = 2 + random.below(4); count > 0; --count) {
        parents.push_back(static_cast<int32_t>(random.below(std::ssize(before))));
        auto& [prompt, written] = rows.emplace_back(before[parents.back()]);
        written.push_back(tokens.emplace_back(random.below(101)));
        Sentence target{written, prompts[prompt].language};
        target.tokens.push_back(1);
        batch.append(Sequence::translation(prompts[prompt].source, target));
      }
      const Tensor uncached =
          kernels::linear(model_->read(Objective::mt, sent(batch), {}), model_->output());
      EXPECT_TRUE(is_close(decoding->step(parents, tokens),
                           uncached.slice(0, step - 1, std::nullopt, step)));
      EXPECT_NEAR(decoding->coverage().sum(1).mean().item<double>(), step, 1e-4);
    }
  }
}

TEST_P(Model, GrowsADecoderFromItsEncoderAndKeepsLanguagesByName) {
  add_corpus("a", {{"hi", sample_lines("train.hi")}});
  const NamedTensors before = parameters_->by_name(parameters_->values());
  fs::create_directories(path("model"));
  write_model(path("model"), model_->options(), before, prepare().vocabulary);
  ModelOptions options = model_->options();
  options.decoder_layers = 4;
  options.languages = {"en", "mr", "hi"};
  const Network grown(options, test_device().traits.place, at::kFloat, Use::translating);
  grown.grow_from(path("model"), Key(2));
  const NamedTensors after = grown.parameters.by_name(grown.parameters.values());
  for (const std::string name :
       {"positions", "embedding_norm.weight", "0.query.weight", "2.contract.bias"}) {
    EXPECT_TRUE(after.at("encoder." + name).equal(before.at("encoder." + name)));
    EXPECT_TRUE(after.at("decoder." + name).equal(before.at("encoder." + name)));
  }
  EXPECT_TRUE(after.at("languages").slice(0, 1).equal(before.at("languages").flip(0)));
  for (const char* fresh : {"decoder.0.source_query.weight", "decoder.3.query.weight"}) {
    EXPECT_TRUE(after.at(fresh).all().item<bool>());
    EXPECT_FALSE(after.at(fresh).equal(before.at("encoder.0.query.weight")));
  }
}

TEST_P(Model, EvaluationHasNoDropoutAndNoGradient) {
  const Batch batch = random_batch(Objective::mlm);
  ModelOptions options = model_->options();
  options.dropout = options.attention_dropout = 0;
  EXPECT_TRUE(is_close(evaluate_batch(*model_, Objective::mlm, sent(batch))[kLoss],
                       reference::summed_cross_entropy(
                           reference::transformer_logits(plain_weights(), options,
                                                         {batch, at::kCPU}, Objective::mlm),
                           sent(batch).targets)));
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
  build("xlm", 1, add_factors);
  BatchRunner runner(*model_, test_device());
  for (const Objective objective : {Objective::mlm, Objective::clm, Objective::mt}) {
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
  EXPECT_LT(runner.graphs(), 9);
}

TEST_P(Model, GradientsAreFinalWhenAnnounced) {
  for (const std::string type : {"xlm", "transformer", "lstm"}) {
    build(type, 2);
    for (const Objective objective : {Objective::mlm, Objective::mt}) {
      if (type == "lstm" && objective == Objective::mlm) continue;
      std::vector<Tensor> announced;
      learn_batch(*model_, objective, sent(random_batch(objective)), 0, [&](int64_t offset) {
        announced.push_back(parameters_->gradients().slice(0, offset).clone());
      });
      const size_t layers = has_source(objective) ? 5 : 3;
      ASSERT_EQ(announced.size(), type == "lstm" ? 2 : layers);
      EXPECT_LT(announced[0].numel(), announced.back().numel());
      for (const Tensor& tail : announced)
        EXPECT_TRUE(parameters_->gradients().slice(0, -tail.numel()).equal(tail));
    }
  }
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
