#include "launch/recipe/recipe.h"

#include "launch/recipe/changes.h"
#include "tests/helpers/fixtures.h"

namespace tarjuma::tests {
namespace {

using testing::Pair;

class Recipes : public FolderTest {
 protected:
  void SetUp() override {
    for (const char* name : {"b.hi", "a.hi", "b.mr", "a.mr"}) write(folder_ / name, "x");
  }
  Recipe load(const Lines& overrides = {}) const {
    return load_recipe(write(folder_ / "r.toml", text_), overrides);
  }
  std::string refusal(const Lines& overrides = {}) const {
    return refusal_of([&] { load(overrides); });
  }

  fs::path folder_ = "मेरा [1] folder";
  std::string text_ = R"([[corpus]]
files = { mr = "*.mr", hi = "*.hi" }
[[stage]]
name = "one"
objectives = ["mlm"]
steps = 10
)";
};

TEST_F(Recipes, DefaultToThePapersSettings) {
  const TrainingOptions options = load().training;
  const ModelOptions& model = options.model;
  EXPECT_THAT((std::array{model.layers, model.heads, model.width, model.feed_forward}),
              ElementsAre(6, 8, 256, 1024));
  EXPECT_THAT((std::array{model.dropout, model.attention_dropout}), ElementsAre(0.1, 0.1));
  const StageOptions& stage = options.stages.at(0);
  EXPECT_EQ(stage.schedule.learning_rate, 1e-4);
  EXPECT_EQ(stage.optimiser.clip, 5);
  EXPECT_EQ(stage.sampling.batch_tokens, 8192);
  EXPECT_EQ(stage.sampling.stream_length, 256);
}

TEST_F(Recipes, GlobsAreRelativeToTheRecipeAndPairedInOrder) {
  const CorpusOptions corpus = load().text.corpora.at(0);
  const fs::path folder = path(folder_);
  EXPECT_EQ(corpus.name, "hi-mr");
  EXPECT_THAT(corpus.parts, ElementsAre(AlignedFiles{folder / "a.hi", folder / "a.mr"},
                                        AlignedFiles{folder / "b.hi", folder / "b.mr"}));
  write(folder_ / "c.mr", "x");
  EXPECT_THAT(refusal(), HasSubstr("has 2 files for hi and 3 for mr"));
}

TEST_F(Recipes, TheResolvedRecipeLoadsToItselfFromAnywhere) {
  const Recipe recipe = load({"stage.one.objectives={mlm=2,tlm=0.5}", "stage.one.time=1h30m"});
  EXPECT_THAT(recipe.resolved_toml, HasSubstr("attention_dropout = 0.1\n"));
  EXPECT_EQ(load_recipe(write("elsewhere/r.toml", recipe.resolved_toml)).resolved_json,
            recipe.resolved_json);
}

TEST_F(Recipes, OverridesReachTablesAndNamedStages) {
  const Recipe recipe =
      load({"seed=7", "model.width=64", "stage.one.time=1h30m", "stage.1.learning_rate=1",
            R"(stage.one.objectives=["mlm", "clm"])", "corpus.1.name=news"});
  EXPECT_EQ(recipe.training.seed, 7);
  EXPECT_EQ(recipe.training.model.feed_forward, 256);
  EXPECT_EQ(recipe.text.corpora[0].name, "news");
  const StageOptions& stage = recipe.training.stages[0];
  EXPECT_EQ(stage.seconds, 5400);
  EXPECT_EQ(stage.steps, 0);
  EXPECT_EQ(stage.schedule.learning_rate, 1);
  EXPECT_THAT(stage.sampling.objectives,
              ElementsAre(Pair(Objective::mlm, testing::_), Pair(Objective::clm, testing::_)));
}

TEST_F(Recipes, WeightsFollowTheirKnots) {
  const Recipe recipe = load({"stage.one.objectives={mt=2,denoise=[[10,1],[20,0.5],[30,0]]}"});
  const auto& objectives = recipe.training.stages[0].sampling.objectives;
  const Weight& weight = objectives.at(Objective::denoise);
  EXPECT_THAT((std::array{weight.at(1), weight.at(14), weight.at(25), weight.at(99)}),
              ElementsAre(1, 0.8, 0.25, 0));
  EXPECT_EQ(objectives.at(Objective::mt).at(99), 2);
  EXPECT_THAT(refusal({"stage.one.objectives={mt=[[0,1],[9,0]]}"}),
              HasSubstr("the weight 0 at step 9"));
  EXPECT_THAT(refusal({"stage.one.objectives={mt=[[9,1],[2,1]]}"}), HasSubstr("rising steps"));
}

TEST_F(Recipes, TheTransformerHasModernDefaults) {
  const TrainingOptions options =
      load({"model.type=transformer", "model.decoder_layers=2"}).training;
  EXPECT_TRUE(options.model.is_pre_norm());
  EXPECT_EQ(options.model.decoder_layers, 2);
  EXPECT_EQ(options.stages[0].schedule.kind, Schedule::warmup_decay);
  EXPECT_GT(options.stages[0].optimiser.weight_decay, 0);
}

TEST_F(Recipes, OneExtendsAnotherAndPathsAndErrorsFollowTheirFile) {
  load();
  const std::string extends = "extends = '../मेरा [1] folder/r.toml'\n";
  write("other/v.hi", "x");
  const Recipe recipe = load_recipe(write("other/r.toml", extends + R"(
corpus = [{ files = { hi = "v.hi" }, role = "valid" }]
stage = [{ name = "one", time = "1m" }, { objectives = ["clm"], steps = 2 }]
)"));
  EXPECT_TRUE(fs::equivalent(recipe.text.corpora.at(0).parts[0][0], path(folder_ / "a.hi")));
  EXPECT_EQ(recipe.text.corpora.at(1).parts[0][0], path("other/v.hi"));
  EXPECT_EQ(recipe.training.stages.at(0).seconds, 60);
  EXPECT_TRUE(recipe.training.stages[0].sampling.objectives.contains(Objective::mlm));
  EXPECT_EQ(recipe.training.stages.at(1).steps, 2);
  EXPECT_THAT(recipe.resolved_toml, Not(HasSubstr("extends")));

  write(folder_ / "r.toml", text_ + "stpes = 1\n");
  EXPECT_THAT(refusal_of([&] { load_recipe(path("other/r.toml")); }),
              HasSubstr("folder/r.toml:7: stage.one.stpes"));
  write(folder_ / "r.toml", extends);
  EXPECT_THAT(refusal_of([&] { load_recipe(path("other/r.toml")); }), HasSubstr("in a circle"));
}

TEST_F(Recipes, TheSevenFactoredSystemsHaveThePapersSettings) {
  fs::copy(source_path("configs/factored"), path("paper"));
  write("paper/en_ewt-ud-train.conllu", "x");
  for (const std::string other : {"bho", "mag", "sd", "lv"}) {
    for (const char* name : {"train", "valid", "test"}) {
      for (const char* language : {"en", other.c_str()})
        write(fmt::format("paper/en-{}/{}.{}", other, name, language), "x");
    }
  }
  for (const std::string direction :
       {"en-bho", "bho-en", "en-mag", "mag-en", "en-sd", "sd-en", "en-lv"}) {
    const Recipe recipe = load_recipe(path("paper") / (direction + ".toml"));
    const StageOptions& stage = recipe.training.stages.at(0);
    EXPECT_THAT(stage.sampling.directions, ElementsAre(direction));
    EXPECT_EQ(recipe.text.factors.method, FactorMethod::strings);
    EXPECT_EQ(stage.optimiser.kind, OptimiserKind::sgd);
    EXPECT_EQ(stage.optimiser.loss_over, SizeUnit::sentences);
    EXPECT_EQ(stage.schedule.learning_rate, 1);
    EXPECT_EQ(stage.label_smoothing, 0);
  }
}

TEST_F(Recipes, ThePapersRecipeLoadsWithTlmAlone) {
  for (const char* name : {"mono/a", "train", "valid", "test"}) {
    for (const char* language : {"hi", "mr"})
      write(fmt::format("paper/{}.{}", name, language), "x");
  }
  const fs::path recipe = write("paper/r.toml", read_file(source_path("configs/xlm-hi-mr.toml")));
  EXPECT_THAT(load_recipe(recipe, Lines{"stage.align.objectives=tlm"})
                  .training.stages.at(1)
                  .sampling.objectives,
              ElementsAre(Pair(Objective::tlm, testing::_)));
}

TEST_F(Recipes, MistakesNameFileLineAndCause) {
  const std::string good = text_;
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"lerning_rate = 1",
       "r.toml:7: stage.one.lerning_rate is an unknown key. Did you mean learning_rate?"},
      {"clip = \"5\"", "r.toml:7: stage.one.clip must be a number"},
      {"warmup = 1.5", "r.toml:7: stage.one.warmup must be a whole number"},
      {"beta2 = 1", "r.toml:7: stage.one.beta2 is 1, and must be below 1"},
      {"learning_rate = nan", "stage.one.learning_rate is nan"},
      {"time = \"5m\"", "r.toml:7: stage.one.time replaces steps"},
      {"save_time = \"5\"", "save_time must be a duration"},
      {"schedule = \"cosine\"", "The choices are: constant, inverse_sqrt, warmup_decay"},
      {"weight_decay = 0.1", "needs optimiser = \"adamw\""},
      {"steps = ", "r.toml:7: is not TOML"},
      {"[model]\nwidth = 100", "r.toml:8: model.width is 100, and must be a multiple of heads (8)"},
      {"[modle]", "r.toml:7: modle is an unknown key. Did you mean model?"},
      {"[[stage]]\nobjectives = [\"mlm\"]", "r.toml:7: stage.2.steps is needed"},
      {"[[stage]]\nname = \"../x\"", "name must be 1 to 64 ASCII letters"},
      {"[[corpus]]\nfile = 1", "Did you mean files?"},
      {"[[corpus]]\nfiles.hi = \"none\"", "none, and there is no such file"},
  };
  for (const auto& [line, message] : mistakes) {
    text_ = good + line + "\n";
    EXPECT_THAT(refusal(), HasSubstr(message));
  }
}

TEST_F(Recipes, MistakesInOverridesNameTheOverride) {
  EXPECT_THAT(refusal({"model.widht=8"}),
              HasSubstr("--set model.widht=8: model.widht is an unknown key"));
  EXPECT_THAT(refusal({"stage.one.steps=many"}),
              HasSubstr("--set stage.one.steps=many: stage.one.steps must be"));
  EXPECT_THAT(refusal({"stage.two.steps=1"}), HasSubstr("It has: one"));
  EXPECT_THAT(refusal({"stage.steps=1"}), HasSubstr("stage.NAME.steps"));
  EXPECT_THAT(refusal({"seed"}), HasSubstr("KEY=VALUE"));
  EXPECT_THAT(refusal({"data=."}), HasSubstr("has no manifest.json"));
}

TEST_F(Recipes, OnlyHarmlessChangesAreAllowedOnResuming) {
  text_ += "[[stage]]\nname = \"two\"\nobjectives = [\"tlm\"]\nsteps = 5\n";
  const Json saved = deciding_settings(load(), {});
  const auto changes = [&](const Lines& overrides, int64_t stage) {
    return forbidden_changes(saved, deciding_settings(load(overrides), {}), stage);
  };
  EXPECT_THAT(
      changes({"log_every=3", "stage.one.time=5m", "stage.two.clip=1", "stage.one.clip=5"}, 0),
      ElementsAre());
  EXPECT_THAT(changes({"stage.one.save_every=3", "stage.two.steps=9"}, 1), ElementsAre());
  EXPECT_THAT(changes({"seed=2", "model.heads=4", "stage.one.steps=11"}, 1),
              ElementsAre("seed was 1 and is 2", "model.heads was 8 and is 4",
                          "stage.one.steps was 10 and is 11"));
}

}  // namespace
}  // namespace tarjuma::tests
