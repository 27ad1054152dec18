#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "launch/recipe/sections.h"

namespace tarjuma {
namespace {

constexpr std::array<std::string_view, 1> kModelTypes{"xlm"};

enum class OptimiserKind : uint8_t { adam, adamw };
constexpr std::array<std::string_view, 2> kOptimiserNames{"adam", "adamw"};

ModelOptions read_model(Section section) {
  ModelOptions model;
  section.read("type", model.type);
  section.choose("type", model.type, kModelTypes);
  section.read("layers", model.layers, {1, 1000});
  section.read("heads", model.heads, {1, 1 << 10});
  section.read("width", model.width, {1, 1 << 16});
  model.feed_forward = 4 * model.width;
  section.read("feed_forward", model.feed_forward, {1, 1 << 18});
  section.read("positions", model.positions, {2, 1 << 17});
  section.read("dropout", model.dropout, {0, 0.99});
  section.read("attention_dropout", model.attention_dropout, {0, 0.99});
  section.read("norm_epsilon", model.norm_epsilon, {1e-30, 1});
  section.refuse_unknown_keys();
  if (model.width % model.heads != 0) {
    section.fail("width", fmt::format("is {}, and must be a multiple of heads ({})", model.width,
                                      model.heads));
  }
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

void read_batches(Section& section, SamplingOptions& sampling) {
  for (const auto& [name, weight] : section.read_weights("objectives")) {
    sampling
        .objectives[static_cast<Objective>(section.choose("objectives", name, kObjectiveNames))] =
        weight;
  }
  sampling.corpora = section.read_weights("corpora");
  section.read("directions", sampling.directions);
  section.refuse_both("batch_tokens", "batch_sentences");
  if (section.has("batch_sentences")) {
    section.read("batch_sentences", sampling.batch_sentences, {1, 1 << 16});
  } else {
    // Counts are summed in float32, which is exact up to 2^24.
    section.read("batch_tokens", sampling.batch_tokens, {2, 1 << 24});
  }
  section.read("stream_length", sampling.stream_length, {2, 1 << 17});
  section.read("mask_rate", sampling.masking.rate, kUpToOne);
  section.read("mask_alpha", sampling.masking.alpha, {0, 4});
}

OptimiserOptions read_optimiser(Section& section) {
  OptimiserOptions optimiser;
  OptimiserKind kind = OptimiserKind::adam;
  section.read_choice("optimiser", kind, kOptimiserNames);
  if (kind == OptimiserKind::adamw) optimiser.weight_decay = 0.01;
  section.read("weight_decay", optimiser.weight_decay, kNotNegative);
  if (kind == OptimiserKind::adam && optimiser.weight_decay > 0) {
    section.fail("weight_decay", R"(needs optimiser = "adamw")");
  }
  section.read("beta1", optimiser.beta1, kBelowOne);
  section.read("beta2", optimiser.beta2, kBelowOne);
  section.read("epsilon", optimiser.epsilon, {1e-30, 1});
  section.read("clip", optimiser.clip, kNotNegative);
  return optimiser;
}

ScheduleOptions read_schedule(Section& section) {
  ScheduleOptions schedule;
  section.read_choice("schedule", schedule.kind, kScheduleNames);
  section.read("learning_rate", schedule.learning_rate, kPositive);
  if (schedule.kind == Schedule::inverse_sqrt) schedule.warmup = 4000;
  if (schedule.kind == Schedule::warmup_decay) schedule.warmup = 100;
  section.read("warmup", schedule.warmup, kNotNegative);
  section.read("decay", schedule.decay, kUpToOne);
  return schedule;
}

StageOptions read_stage(Section& section, size_t index, const SamplingOptions& sampling) {
  StageOptions stage{.name = fmt::format("stage{}", index + 1), .sampling = sampling};
  section.read_name("name", stage.name);
  read_batches(section, stage.sampling);
  stage.optimiser = read_optimiser(section);
  stage.schedule = read_schedule(section);
  section.refuse_both("steps", "time");
  if (section.has("steps")) section.read("steps", stage.steps, kPositive);
  if (section.has("time")) stage.seconds = section.read_seconds("time", "");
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

}  // namespace

TrainingOptions read_training_sections(Section& recipe) {
  TrainingOptions options;
  recipe.read("seed", options.seed, {0, 1e19});
  recipe.read("log_every", options.log_every, kPositive);
  options.model = read_model(recipe.table("model"));
  const SamplingOptions sampling = read_sampling(recipe.table("sampling"));
  for (Section& section : recipe.tables("stage")) {
    StageOptions stage = read_stage(section, options.stages.size(), sampling);
    if (std::ranges::count(options.stages, stage.name, &StageOptions::name) > 0) {
      section.fail("name", "is also the name of an earlier stage");
    }
    options.stages.push_back(std::move(stage));
  }
  return options;
}

}  // namespace tarjuma
