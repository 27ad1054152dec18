#include "tests/helpers/devices.h"

#include "datasets/text/text_lines.h"
#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

class Programs : public ProgramTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() != "Cpu" && !has_gpu()) GTEST_SKIP() << "not on this machine";
    ProgramTest::SetUp();
  }

  Words device_{"--device", GetParam() == "Cpu" ? "cpu" : "cuda", "--precision",
                GetParam() == "CudaAuto" ? "auto" : "fp32"};
  double tolerance_ = GetParam() == "CudaAuto" ? 0.05 : 1e-3;
};
INSTANTIATE_TEST_SUITE_P(On, Programs, testing::Values("Cpu", "CudaFp32", "CudaAuto"),
                         [](const auto& test) { return test.param; });

TEST_P(Programs, ResumeAndGiveTheCpusLosses) {
  run("cpu");
  run("device", device_ + Words{"stage.b.steps=11"});
  EXPECT_THAT(run("device", device_).output, HasSubstr("resuming after step 11"));
  EXPECT_THAT(losses("device"), Pointwise(DoubleNear(tolerance_), losses("cpu")));
}

TEST_P(Programs, BackTranslationLearnsAndIsValidatedAsTranslation) {
  run("out", device_ + Words{"stage.b.objectives=backtranslate",
                             "corpus.2.files={mr=\"text/mono.mr\"}", "stage.b.average=4"});
  const std::vector<Json> validations = metrics("out", "valid");
  EXPECT_LT(losses("out").back(), losses("out")[30]);
  EXPECT_EQ(validations.back()["valid"][0].at("language"), "hi-mr");
}

TEST_P(Programs, TranslateAsTheCpuDoesWithEveryModelType) {
  for (const std::string type : {"xlm", "transformer", "lstm"}) {
    SCOPED_TRACE(type);
    write("recipe.toml", fmt::format(R"(
corpus = [{{ files = {{ hi = "text/train.hi", mr = "text/train.mr" }} }}]
vocabulary.size = 500
model = {{ type = "{}", width = 64, layers = 2 }}
stage = [{{ objectives = ["mt"], steps = 40, batch_tokens = 250, optimiser = "muon", warmup = 5 }}]
)",
                                     type));
    run(type, {"--device", GetParam() == "Cpu" ? "cpu" : "cuda"});
    const auto translate = [&](const Words& options) {
      return split_lines(
          must_run(program() +
                   Words{"translate", path(type), path("text/test.hi"), "--from", "hi"} + options));
    };
    const auto scores = [&](const Words& device) {
      std::vector<double> values;
      for (const std::string& line : translate(device + Words{"--score", path("text/test.mr")}))
        values.push_back(std::stod(line));
      return values;
    };
    const std::vector expected = scores({"--device", "cpu"});
    ASSERT_THAT(expected, testing::SizeIs(10));
    // The CPU's other way to translate is in int8.
    const Words device = GetParam() == "Cpu" ? Words{"--precision", "int8"} : device_;
    EXPECT_THAT(scores(device),
                Pointwise(DoubleNear(GetParam() == "Cpu" ? 0.02 : tolerance_), expected));
    EXPECT_THAT(translate(device + Words{"--nbest", "2"}),
                testing::Contains(testing::StartsWith("10\t-")).Times(2));
  }
}

TEST_P(Programs, TwoRanksGiveTheCpusLosses) {
  run("cpu");
  const auto rank = [&](const std::string& host) {
    return Words{"-x", "NCCL_HOSTID=" + host} + program() + run_arguments("device", device_);
  };
  const Exit exit =
      Process(mpirun(1) + rank("first") + Words{":", "-np", "1"} + rank("second")).wait();
  ASSERT_EQ(exit.code, 0) << exit.output;
  EXPECT_THAT(exit.output, HasSubstr("2 ranks"));
  EXPECT_THAT(losses("device"), Pointwise(DoubleNear(tolerance_), losses("cpu")));
}

using GpuOptions = ProgramTest;

TEST_F(GpuOptions, TwoRanksOnOneCardOrNoCardAreRefused) {
  const Words one_card{"/usr/bin/env", "CUDA_VISIBLE_DEVICES=0"};
  const Exit exit =
      Process(one_card + program() + run_arguments("out", {"--device", "cuda", "--ranks", "2"}))
          .wait();
  EXPECT_EQ(exit.code, 2);
  EXPECT_THAT(exit.output, HasSubstr(has_gpu() ? "would share one GPU" : "CUDA"));
}

TEST_F(GpuOptions, Int8IsOnlyForTranslatingOnTheCpu) {
  EXPECT_EQ(try_run("out", {"--precision", "int8"}).code, 2);
  EXPECT_THAT(tarjuma({"translate", path("out"), "--precision", "int8", "--device", "cuda"}).output,
              HasSubstr("only the CPU has int8"));
}

TEST_F(GpuOptions, ARunGoesOnWithTheMicroBatchThatARankLeft) {
  write("out/micro-batch-caps/100", "");
  EXPECT_THAT(run("out").output, HasSubstr("up to 100 tokens"));
}

}  // namespace
}  // namespace tarjuma::tests
