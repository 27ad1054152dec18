#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <optional>

#include "datasets/text/text_lines.h"
#include "datasets/text/unicode.h"
#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::Pointwise;
using testing::SizeIs;

class Translate : public ProgramTest {
 protected:
  Words command(const Words& options) const {
    return program() +
           Words{"translate", path("out"), "--from", "hi", "--to", "mr", "--device", "cpu"} +
           options;
  }
  Exit try_translate(const std::string& text, const Words& options = {}) const {
    return Process(command(options), write("input", text)).wait();
  }
  Lines translate(const std::string& text, const Words& options = {}) const {
    const Exit exit = try_translate(text, options);
    EXPECT_EQ(exit.code, 0) << exit.output;
    Lines lines = split_lines(exit.output);
    std::erase_if(lines, [](const std::string& line) { return line.starts_with("warning: "); });
    return lines;
  }

  std::string text_ = read_file(source_path("configs/sample/test.hi"));
};

TEST_F(Translate, GivesALineForEachLineWhateverItHolds) {
  run("out");
  const std::string paragraph = fmt::to_string(fmt::join(sample_lines("train.hi"), " "));
  const Lines lines =
      translate("\uFEFFघर\r\n\n \t\nघर\n</s> <mask>\nघर\rनदी\u2028गाँव\n" + paragraph + "\nघर");
  ASSERT_THAT(lines, SizeIs(8));
  EXPECT_THAT((Lines{lines[0], lines[7]}), Each(lines[3]));
  EXPECT_THAT((Lines{lines[1], lines[2]}), Each(""));
  EXPECT_NE(lines[4], "");
  EXPECT_EQ(lines[6], fmt::to_string(fmt::join(translate(read_file(path("text/train.hi"))), " ")));
  EXPECT_THAT(translate(text_, {"--sample", "50"}),
              AllOf(SizeIs(10), Each(testing::Truly(is_text))));

  const Exit broken = try_translate("घर\n\xff\nघर\n");
  EXPECT_EQ(broken.code, 2);
  EXPECT_THAT(broken.output, AllOf(testing::StartsWith(lines[3] + "\n"),
                                   HasSubstr("standard input:2: is not UTF-8")));
}

TEST_F(Translate, AgreesWithTheRunAndWithItself) {
  run("out");
  const Lines expected = read_lines(path("out/translations/hi-mr.hi-mr.txt"));
  EXPECT_EQ(translate(text_), expected);
  EXPECT_EQ(translate("", {path("text/test.hi"), "--batch-tokens", "1", "--threads", "1"}),
            expected);
  EXPECT_EQ(translate(text_, {"--with", path("out/model")}), expected);
  EXPECT_EQ(translate(text_, {"--sample", "1", "--batch-tokens", "1"}),
            translate(text_, {"--sample", "1"}));
  EXPECT_NE(translate(text_, {"--sample", "1", "--seed", "2"}),
            translate(text_, {"--sample", "1"}));
  const Lines nbest = translate(text_, {"--nbest", "3"});
  ASSERT_THAT(nbest, SizeIs(30));
  EXPECT_THAT(nbest[27],
              AllOf(testing::StartsWith("10\t-"), testing::EndsWith("\t" + expected[9])));

  EXPECT_THAT(translate(text_, {"--score", path("text/test.mr")}),
              AllOf(SizeIs(10), Each(testing::MatchesRegex("-[0-9.]+\t-[0-9.]+"))));
  EXPECT_THAT(try_translate(text_, {"--score", path("text/valid.mr")}).output,
              HasSubstr("has more lines"));
  const Json scored = Json::parse(tarjuma({"score", "--json", "--ref", path("text/test.mr"),
                                           path("out/translations/hi-mr.hi-mr.txt")})
                                      .output);
  EXPECT_EQ(scored[0]["chrf"], Json::parse(read_file(path("out/scores.json")))[0]["model"]["chrf"]);
}

TEST_F(Translate, AnswersEachLineBeforeTheNextArrives) {
  run("out");
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  std::optional<Descriptor> pipe(std::in_place, path("pipe"), O_RDWR);
  Process job(command({"--nbest", "1"}), path("pipe"));
  for (const char* number : {"1\t", "2\t"}) {
    pipe->write("घर\n");
    job.wait_for_output(number);
  }
  pipe.reset();
  EXPECT_EQ(job.wait().code, 0);
}

TEST_F(Translate, RefusesWhatTheModelHasNotLearnt) {
  run("out", {"stage.b.objectives=mt", "stage.b.directions=mr-hi"});
  EXPECT_THAT(try_translate(text_).output,
              HasSubstr("has not learnt this direction. It has learnt: --from mr --to hi"));
  EXPECT_EQ(tarjuma({"translate", path("out")}).code, 0);
  EXPECT_THAT(tarjuma({"translate", path("out/checkpoints/1-a-00000030")}).output,
              HasSubstr("is an encoder"));
  EXPECT_THAT(tarjuma({"translate", path("text")}).output, HasSubstr("is not a model folder"));
}

class TranslationStages : public ProgramTest {
 protected:
  Words all_{"stage.b.objectives={mt=1,backtranslate=1,denoise=[[0,1],[20,0]]}",
             "stage.b.average=5", "model.type=transformer"};
};

TEST_F(TranslationStages, BackTranslationAndAveragingResumeBitForBit) {
  run("unbroken", all_);
  run("broken", all_ + Words{"stage.b.steps=13"});
  run("broken", all_);
  EXPECT_EQ(weights("broken/model"), weights("unbroken/model"));
  EXPECT_EQ(losses("broken"), losses("unbroken"));
  EXPECT_THAT(read_file(path("broken/metrics.jsonl")), HasSubstr("backtranslate"));

  run("latest", all_ + Words{"stage.b.average=0"});
  EXPECT_EQ(losses("latest"), losses("unbroken"));
  EXPECT_NE(weights("latest/checkpoints/last"), weights("unbroken/checkpoints/last"));
}

TEST_F(TranslationStages, RanksShareValidationAndTesting) {
  run("one", all_);
  run("three", all_ + Words{"--ranks", "3"});
  EXPECT_THAT(losses("three"), Pointwise(DoubleNear(1e-4), losses("one")));
  EXPECT_EQ(metrics("three", "valid").back()["valid"][0].at("chrf"),
            metrics("one", "valid").back()["valid"][0].at("chrf"));
  EXPECT_EQ(read_file(path("three/scores.txt")), read_file(path("one/scores.txt")));
}

TEST_F(TranslationStages, TheBestChrfDecidesTheModelAndTestsAreNotRepeated) {
  EXPECT_THAT(run("out", {"stage.b.objectives=mt", "stage.b.valid_every=3"}).output,
              HasSubstr("copying the source"));
  const auto quality = [](const Json& line) {
    const Json& valid = line["valid"];
    return std::pair(valid[0].value("chrf", -1.0) + valid[1].value("chrf", -1.0),
                     -line["perplexity"].get<double>());
  };
  const int64_t best = std::ranges::max(metrics("out", "valid"), {}, quality)["step"];
  EXPECT_EQ(weights("out/model"), weights(fmt::format("out/checkpoints/2-b-{:08}", best)));
  const Words again{"stage.b.objectives=mt", "stage.b.valid_every=3"};
  EXPECT_THAT(run("out", again).output,
              AllOf(HasSubstr("copying the source"), Not(HasSubstr("translating"))));
  EXPECT_THAT(run("out", again + Words{"test.beam=2"}).output, HasSubstr("translating"));
}

TEST_F(TranslationStages, StartFromAnotherRunsModelAndAddALanguage) {
  run("first");
  write("recipe.toml", R"(
log_every = 1
corpus = [{ files = { hi = "text/train.hi", kok = "text/train.mr" } }]
stage = [{ start_from = "first", objectives = ["mt"], steps = 3, batch_tokens = 250 }]
)");
  run("second");
  EXPECT_EQ(read_file(path("second/model/vocabulary.model")),
            read_file(path("first/model/vocabulary.model")));
  EXPECT_LT(losses("second")[0], losses("first")[0] - 0.5);
  EXPECT_THAT(tarjuma({"inspect", path("second/model")}).output,
              HasSubstr("from hi, kok, mr into hi, kok, mr"));
  EXPECT_THAT(run("second", {"stage.1.steps=5"}).output, HasSubstr("resuming after step 3"));
  EXPECT_THAT(try_run("third", {"model.width=64"}).output, HasSubstr("starts from has 32"));
  EXPECT_THAT(try_run("third", {"vocabulary.size=400"}).output, HasSubstr("has its vocabulary"));
}

}  // namespace
}  // namespace tarjuma::tests
