#include <fmt/ranges.h>

#include "datasets/text/text_lines.h"
#include "tests/helpers/devices.h"
#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

// An LSTM between a toy English and a toy language, both model-written and model-labelled.
class Factored : public ProgramTest {
 protected:
  void SetUp() override {
    using Table = std::map<std::string, std::string>;
    const Table subjects{{"We", "हम"}, {"They", "वे"}, {"You", "तुम"}, {"I", "मैं"}};
    const Table verbs{{"walked", "चला"}, {"opened", "खोला"}, {"saw", "देखा"}, {"found", "पाया"}};
    const Table objects{{"dogs", "कुत्ते"}, {"doors", "द्वार"}, {"books", "ग्रंथ"}, {"rivers", "नदी"}};
    std::map<std::string, Lines> files;
    int count = 0;
    for (const auto& [subject, who] : subjects) {
      for (const auto& [verb, did] : verbs) {
        for (const auto& [object, what] : objects) {
          const std::string set = ++count % 11 == 0 ? "test." : "train.";
          files[set + "en"].push_back(fmt::format("{} {} {}.", subject, verb, object));
          files[set + "xx"].push_back(fmt::format("{} {} {}", who, what, did));
          files[set + "given"].push_back(fmt::format("{}|PRON {}|NOUN {}|क|VERB", who, what, did));
          files["bank"].push_back(
              fmt::format("{}\tPRP\n{}\tVBD\n{}\tNNS\n.\t.\n", subject, verb, object));
        }
      }
    }
    for (const auto& [name, lines] : files) write_lines(name, lines);
    write("recipe.toml", R"(
log_every = 1
corpus = [
  { files = { en = "train.en", xx = "train.xx" } },
  { files = { en = "test.en", xx = "test.xx" }, role = "valid" },
  { files = { en = "test.en", xx = "test.xx" }, role = "test" },
]
vocabulary.size = 500
factors = { method = "embeddings", treebank = "bank" }
model = { type = "lstm", width = 32 }
stage = [{ objectives = ["mt"], steps = 20, batch_sentences = 16, save_every = 5 }]
)");
  }

  Exit translate(const std::string& from, const std::string& file,
                 const Words& options = {}) const {
    return tarjuma(Words{"translate", path("out/model"), "--from", from, path(file)} + options);
  }

  Words to_learn_{"stage.1.optimiser=adam",
                  "stage.1.learning_rate=0.003",
                  "stage.1.schedule=warmup_decay",
                  "stage.1.steps=700",
                  "model.width=128",
                  "model.embedding_scale=10",
                  "stage.1.save_every=2000",
                  "stage.1.valid_every=2000",
                  "log_every=400",
                  "model.layers=1",
                  "model.dropout=0.1",
                  "--threads",
                  "1"};
};

TEST_F(Factored, BothMethodsLearnAndTheModelFolderTakesAndGivesPlainText) {
  for (const char* method : {"factors.method=strings", "factors.method=embeddings"}) {
    fs::remove_all(path("out"));
    run("out", to_learn_ + Words{method});
    fs::remove_all(path("out/data"));
    EXPECT_EQ(translate("xx", "train.xx").output, read_file(path("train.en"))) << method;
    EXPECT_EQ(translate("en", "train.en").output, read_file(path("train.xx"))) << method;
  }
  fs::remove(path("out/model/tagger.json"));
  EXPECT_THAT(translate("en", "test.en").output, HasSubstr("tagger.json"));
}

TEST_F(Factored, UsersBringTheirOwnFactorsAndAreScoredOnWords) {
  Words given = to_learn_ + Words{"factors={given=[\"xx\"]}", "corpus.1.files.xx=train.given",
                                  "corpus.2.files.xx=test.given"};
  EXPECT_THAT(try_run("out", given).output, HasSubstr("test.xx:1: \"मैं\" is not word|TAG"));
  given.emplace_back("corpus.3.files.xx=test.given");
  for (const char* method : {"factors.method=strings", "factors.method=embeddings"}) {
    fs::remove_all(path("out"));
    run("out", given + Words{method});
    for (const Json& result : Json::parse(read_file(path("out/scores.json"))))
      EXPECT_GT(result["model"]["chrf"], 75) << method;
    EXPECT_EQ(translate("en", "train.en").output, read_file(path("train.xx")));
    EXPECT_THAT(translate("xx", "test.xx").output, HasSubstr("test.xx:1: "));
  }
}

TEST_F(Factored, StringsGetLongerLimitsAndThePapersSpacing) {
  EXPECT_THAT(
      run("out", to_learn_ + Words{"factors.method=strings", "prepare.max_length=4"}).output,
      Not(HasSubstr("too long")));
  EXPECT_THAT(translate("xx", "test.xx", {"--spacing", "method1"}).output, HasSubstr("s .\n"));
  EXPECT_THAT(translate("xx", "test.xx", {"--spacing", "method2"}).output, HasSubstr("s.\n"));
}

TEST_F(Factored, AModelThatIsStartedFromBringsItsFactors) {
  run("first");
  write("recipe.toml", R"(
corpus = [{ files = { en = "test.en", xx = "test.xx" } }]
stage = [{ start_from = "first", objectives = ["mt", "denoise"], steps = 3 }]
)");
  run("second");
  EXPECT_EQ(read_file(path("second/model/factors.json")),
            read_file(path("first/model/factors.json")));
  EXPECT_THAT(try_run("third", {"factors.method=strings"}).output, HasSubstr("decides them"));
  EXPECT_THAT(try_run("third", {"stage.1.objectives=mlm"}).output,
              HasSubstr("an LSTM learns only"));
}

TEST_F(Factored, TheLstmDoesNotDependOnRanksOrMicroBatchesAndResumesBitForBit) {
  run("one");
  run("three", {"--ranks", "3"});
  EXPECT_THAT(losses("three"), Pointwise(DoubleNear(1e-4), losses("one")));
  write("small/micro-batch-caps/30", "");
  run("small");
  EXPECT_THAT(losses("small"), Pointwise(DoubleNear(1e-4), losses("one")));
  run("broken", {"stage.1.steps=7"});
  run("broken");
  EXPECT_EQ(weights("broken/model"), weights("one/model"));
}

TEST_F(Factored, TheLstmsMemoryStaysUnderTheLimit) {
  const Words large{"model.width=256", "stage.1.batch_sentences=2000",
                    "stage.1.steps=1", "factors.method=strings",
                    "--threads",       "2"};
  const Exit free = run("free", large);
  const int64_t limit = free.peak_bytes - 80'000'000;
  EXPECT_LT(run("held", large + Words{"--memory-limit", fmt::format("{}b", limit)}).peak_bytes,
            limit);
  EXPECT_THAT(losses("held"), Pointwise(DoubleNear(1e-4), losses("free")));
}

class FactoredPrograms : public Factored, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(On, FactoredPrograms, testing::Values("Cpu", "Cuda"),
                         [](const auto& test) { return test.param; });

TEST_P(FactoredPrograms, ResumeAndGiveTheCpusLosses) {
  if (GetParam() != "Cpu" && !has_gpu()) GTEST_SKIP() << "not on this machine";
  const Words on_device{"--device", GetParam() == "Cpu" ? "cpu" : "cuda"};
  run("cpu");
  run("out", on_device + Words{"stage.1.steps=7"});
  run("out", on_device);
  EXPECT_THAT(losses("out"), Pointwise(DoubleNear(1e-3), losses("cpu")));
  EXPECT_EQ(translate("en", "test.en", on_device).code, 0);
}

}  // namespace
}  // namespace tarjuma::tests
