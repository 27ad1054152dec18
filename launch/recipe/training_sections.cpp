#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "launch/recipe/sections.h"
#include "trainer/model/model_folder.h"

namespace tarjuma {
namespace {

constexpr std::array<std::string_view, 3> kModelTypes{"xlm", "transformer", "lstm"};

// A model that training starts from gives the defaults, and its shape cannot change.
void refuse_new_shape(const Section& section, const ModelOptions& model,
                      const ModelOptions& start) {
  const auto keep = [&](std::string_view key, const auto& now, const auto& before) {
    if (now == before) return;
    section.fail(
        key, fmt::format("is {}, and the model that training starts from has {}. Leave it out", now,
                         before));
  };
  keep("type", model.type, start.type);
  keep("layers", model.layers, start.layers);
  if (start.has_decoder()) keep("decoder_layers", model.decoder_layers, start.decoder_layers);
  keep("heads", model.heads, start.heads);
  keep("width", model.width, start.width);
  keep("feed_forward", model.feed_forward, start.feed_forward);
  keep("positions", model.positions, start.positions);
  keep("bidirectional", model.bidirectional, start.bidirectional);
  keep("tied_embeddings", model.tied_embeddings, start.tied_embeddings);
  keep("embedding_scale", model.embedding_scale, start.embedding_scale);
}

ModelOptions defaults_for(const std::string& type, FactorMethod factors) {
  if (type == "lstm")
    return {.type = type,
            .layers = 2,
            .heads = 1,
            .width = 500,
            .positions = 2048,
            .dropout = 0.3,
            .attention_dropout = 0};
  ModelOptions model{.type = type};
  if (factors == FactorMethod::strings) model.positions = 256 * kStringGrowth;
  if (model.is_pre_norm()) {
    model.attention_dropout = 0;
    model.norm_epsilon = 1e-5;
  }
  return model;
}

void read_transformer(Section& section, ModelOptions& model, bool is_new) {
  section.read("decoder_layers", model.decoder_layers, {1, 1000});
  section.read("heads", model.heads, {1, 1 << 10});
  if (is_new) model.feed_forward = 4 * model.width;
  section.read("feed_forward", model.feed_forward, {1, 1 << 18});
  section.read("attention_dropout", model.attention_dropout, {0, 0.99});
  section.read("norm_epsilon", model.norm_epsilon, {1e-30, 1});
}

ModelOptions read_model(Section section, const std::optional<ModelOptions>& start,
                        FactorMethod factors) {
  std::string type = start.value_or(ModelOptions()).type;
  section.read("type", type);
  section.choose("type", type, kModelTypes);
  ModelOptions model = start.value_or(defaults_for(type, factors));
  model.type = type;
  section.read("layers", model.layers, {1, 1000});
  if (!model.has_decoder()) model.decoder_layers = model.layers;
  section.read("width", model.width, {1, 1 << 16});
  section.read("positions", model.positions, {2, 1 << 17});
  section.read("dropout", model.dropout, {0, 0.99});
  if (model.is_recurrent()) {
    section.read("bidirectional", model.bidirectional);
    section.read("tied_embeddings", model.tied_embeddings);
    section.read("embedding_scale", model.embedding_scale, {0, 1000, true});
  } else {
    read_transformer(section, model, !start);
  }
  section.refuse_unknown_keys();
  if (start) refuse_new_shape(section, model, *start);
  if (model.width % model.heads != 0) {
    section.fail("width", fmt::format("is {}, and must be a multiple of heads ({})", model.width,
                                      model.heads));
  }
  if (model.bidirectional && model.width % 2 != 0)
    section.fail("width", "must be even, since two directions share it");
  return model;
}

// The part of SamplingOptions that all stages share.
SamplingOptions read_sampling(Section section) {
  SamplingOptions sampling;
  section.read("alpha", sampling.language_alpha, {0, 1});
  section.read_choice("unit", sampling.language_size, kSizeUnitNames);
  section.refuse_unknown_keys();
  return sampling;
}

std::map<Objective, Weight> read_objectives(Section& stage) {
  std::map<Objective, Weight> objectives;
  const auto weight_of = [&](const std::string& name) -> Weight& {
    return objectives[static_cast<Objective>(stage.choose("objectives", name, kObjectiveNames))];
  };
  if (stage.has_table("objectives")) {
    Section table = stage.table("objectives");
    for (const std::string& name : table.keys()) weight_of(name) = Weight(table.read_knots(name));
  } else {
    for (const auto& [name, weight] : stage.read_weights("objectives")) weight_of(name) = weight;
  }
  for (const auto& [objective, weight] : objectives) {
    for (const auto& [knot, value] : weight.knots) {
      const int64_t step = std::max<int64_t>(knot, 1);
      if (std::ranges::any_of(objectives,
                              [&](const auto& other) { return other.second.at(step) > 0; }))
        continue;
      stage.fail("objectives", fmt::format("all have the weight 0 at step {}", step));
    }
  }
  return objectives;
}

void read_batches(Section& section, const ModelOptions& model, SamplingOptions& sampling) {
  sampling.objectives = read_objectives(section);
  for (const auto& [objective, weight] : sampling.objectives) {
    if (has_source(objective) || !model.is_recurrent()) continue;
    section.fail("objectives",
                 fmt::format("has {}, and an LSTM learns only mt, denoise and backtranslate",
                             name_of(objective)));
  }
  if (model.is_recurrent() && !section.has("batch_tokens")) sampling.batch_sentences = 128;
  sampling.corpora = section.read_weights("corpora");
  section.read("directions", sampling.directions);
  section.refuse_both("batch_tokens", "batch_sentences");
  if (section.has("batch_sentences") || sampling.batch_sentences > 0) {
    section.read("batch_sentences", sampling.batch_sentences, {1, 1 << 16});
  } else {
    // Counts are summed in float32, which is exact up to 2^24.
    section.read("batch_tokens", sampling.batch_tokens, {2, 1 << 24});
  }
  section.read("stream_length", sampling.stream_length, {2, 1 << 17});
  section.read("mask_rate", sampling.masking.rate, kUpToOne);
  section.read("mask_alpha", sampling.masking.alpha, {0, 4});
  section.read("noise_shuffle", sampling.noise.shuffle, kNotNegative);
  section.read("noise_drop", sampling.noise.drop, kBelowOne);
  section.read("noise_mask", sampling.noise.mask, kBelowOne);
  section.read("bpe_dropout", sampling.bpe_dropout, kBelowOne);
  section.read("word_dropout", sampling.noise.word_dropout, kBelowOne);
}

OptimiserOptions read_optimiser(Section& section, const ModelOptions& model) {
  OptimiserOptions optimiser;
  if (model.is_pre_norm()) optimiser = {.kind = OptimiserKind::adamw, .beta2 = 0.98, .clip = 1};
  if (model.is_recurrent()) optimiser.kind = OptimiserKind::sgd;
  section.read_choice("optimiser", optimiser.kind, kOptimiserNames);
  if (optimiser.kind == OptimiserKind::sgd) optimiser.loss_over = SizeUnit::sentences;
  section.read_choice("loss_over", optimiser.loss_over, kSizeUnitNames);
  const bool decays =
      optimiser.kind == OptimiserKind::adamw || optimiser.kind == OptimiserKind::muon;
  if (decays) optimiser.weight_decay = 0.01;
  section.read("weight_decay", optimiser.weight_decay, kNotNegative);
  if (!decays && optimiser.weight_decay > 0) {
    section.fail("weight_decay", R"(needs optimiser = "adamw" or "muon")");
  }
  section.read("beta1", optimiser.beta1, kBelowOne);
  section.read("beta2", optimiser.beta2, kBelowOne);
  section.read("epsilon", optimiser.epsilon, {1e-30, 1});
  section.read("clip", optimiser.clip, kNotNegative);
  section.read("average", optimiser.average, kNotNegative);
  return optimiser;
}

ScheduleOptions read_schedule(Section& section, const ModelOptions& model,
                              OptimiserKind optimiser) {
  ScheduleOptions schedule;
  if (model.is_pre_norm()) schedule = {Schedule::warmup_decay, 2e-3};
  if (model.is_recurrent()) schedule.learning_rate = 1e-3;
  if (optimiser == OptimiserKind::sgd) schedule.learning_rate = 1;
  section.read_choice("schedule", schedule.kind, kScheduleNames);
  section.read("learning_rate", schedule.learning_rate, kPositive);
  if (schedule.kind == Schedule::inverse_sqrt) schedule.warmup = 4000;
  if (schedule.kind == Schedule::warmup_decay) schedule.warmup = 100;
  section.read("warmup", schedule.warmup, kNotNegative);
  section.read("decay", schedule.decay, kUpToOne);
  return schedule;
}

StageOptions read_stage(Section& section, const TrainingOptions& so_far,
                        const SamplingOptions& sampling) {
  StageOptions stage{.name = fmt::format("stage{}", so_far.stages.size() + 1),
                     .sampling = sampling};
  if (section.has("start_from") && !so_far.stages.empty()) {
    section.fail("start_from",
                 "would throw away the stages before. Only the first stage can have it");
  }
  section.read_name("name", stage.name);
  read_batches(section, so_far.model, stage.sampling);
  stage.optimiser = read_optimiser(section, so_far.model);
  stage.schedule = read_schedule(section, so_far.model, stage.optimiser.kind);
  section.refuse_both("steps", "time");
  if (section.has("steps")) section.read("steps", stage.steps, kPositive);
  if (section.has("time")) stage.seconds = section.read_seconds("time", "");
  section.read("synthetic_lines", stage.synthetic_lines, kNotNegative);
  if (so_far.model.is_recurrent()) stage.label_smoothing = 0;
  section.read("label_smoothing", stage.label_smoothing, kBelowOne);
  section.read_choice("valid_metric", stage.valid_metric, kValidMetricNames);
  section.read("valid_every", stage.valid_every, kPositive);
  section.read("patience", stage.patience, kNotNegative);
  section.read("save_every", stage.save_every, kPositive);
  stage.save_seconds =
      section.read_seconds("save_time", fmt::format("{}m", stage.save_seconds / 60));
  section.refuse_unknown_keys();
  if (stage.sampling.objectives.empty())
    section.fail("objectives", R"(is needed, such as ["mlm"])");
  if (stage.steps == 0 && stage.seconds == 0) {
    section.fail("steps", R"(is needed, or else a time such as "30m")");
  }
  return stage;
}

TestOptions read_test(Section section) {
  TestOptions test;
  section.read("beam", test.search.beam, {1, kWidestBeam});
  section.read("mbr", test.search.mbr, {0, kMostMbrCandidates});
  section.read_choice("length_penalty", test.search.length_penalty, kLengthPenaltyNames);
  section.read("alpha", test.search.alpha, {0, 10});
  section.read("coverage_penalty", test.search.coverage_penalty, {0, 10});
  section.read_choice("spacing", test.search.spacing, kSpacingNames);
  section.read_choice("tokenize", test.tokeniser, kTokeniserNames);
  section.refuse_unknown_keys();
  return test;
}

}  // namespace

TrainingOptions read_training_sections(Section& recipe) {
  TrainingOptions options;
  recipe.read("seed", options.seed, {0, 1e19});
  recipe.read("log_every", options.log_every, kPositive);
  std::vector<Section> stages = recipe.tables("stage");
  std::optional<ModelOptions> start;
  if (!stages.empty() && stages[0].has("start_from")) {
    options.start_from = find_model(stages[0].read_path("start_from"));
    start = check_model(options.start_from).model;
  }
  options.model = read_model(recipe.table("model"), start, read_factor_method(recipe));
  options.test = read_test(recipe.table("test"));
  const SamplingOptions sampling = read_sampling(recipe.table("sampling"));
  for (Section& section : stages) {
    StageOptions stage = read_stage(section, options, sampling);
    if (std::ranges::contains(options.stages, stage.name, &StageOptions::name)) {
      section.fail("name", "is also the name of an earlier stage");
    }
    options.stages.push_back(std::move(stage));
  }
  return options;
}

}  // namespace tarjuma
