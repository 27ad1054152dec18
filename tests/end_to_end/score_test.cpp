#include <cmath>

#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

class Scores : public ProgramTest {
 protected:
  static Json score(const Words& arguments) {
    const Exit exit = tarjuma(Words{"score", "--json"} + arguments);
    if (exit.code != 0) throw Error("{}", exit.output);
    return Json::parse(exit.output);
  }
  Json score_lines(const Lines& hypotheses, const Lines& references,
                   const Words& options = {}) const {
    return score(Words{write_lines("hyp", hypotheses), "--ref", write_lines("ref", references)} +
                 options)[0];
  }
};

// From sacreBLEU 2.6.0 and NTT's RIBES.py.
TEST_F(Scores, OfRealSystemsMatchTheOfficialScorers) {
  const fs::path folder = source_path("../shared/corpora/scoring");
  if (!fs::exists(folder)) GTEST_SKIP() << "the WMT21 systems are not here";
  const std::map<std::string, std::array<double, 7>> expected{
      {"GTCOM", {24.233484, 25.319202, 22.838086, 51.658706, 49.312468, 62.043853, 75.4971}},
      {"MS-EgDC", {21.080660, 21.860611, 19.500689, 48.617255, 46.281952, 66.773688, 73.0339}},
      {"Online-G", {16.685889, 17.157641, 14.466498, 43.303153, 41.088345, 75.982772, 67.2694}}};
  for (const auto& [system, figures] : expected) {
    const Words files{folder / (system + ".hi"), "--ref", folder / "ref.hi", "--tokenize"};
    const Json plain = score(files + Words{"13a"})[0];
    const std::vector<double> ours{plain["bleu"],
                                   score(files + Words{"intl"})[0]["bleu"],
                                   score(files + Words{"none"})[0]["bleu"],
                                   plain["chrf"],
                                   plain["chrf++"],
                                   plain["ter"],
                                   plain["ribes"]};
    EXPECT_THAT(ours, testing::Pointwise(testing::DoubleNear(1e-4), figures)) << system;
  }
}

TEST_F(Scores, OfSmallCasesAreAsWorkedByHand) {
  const Json moved = score_lines({"e a b c d"}, {"a b c d e"});
  EXPECT_NEAR(moved["bleu"], 100 * std::pow(1 * 0.75 * 2 / 3 * 0.5, 0.25), 1e-9);
  EXPECT_NEAR(moved["ter"], 20, 1e-9);
  EXPECT_NEAR(moved["ribes"], 60, 1e-9);
  EXPECT_NEAR(moved["precision"], 100 * (1 + 0.75 + 2.0 / 3 + 0.5) / 4, 1e-9);
  const Json cut = score_lines({"a b c d"}, {"a b c d e"});
  EXPECT_NEAR(cut["bleu"], 100 * std::exp(-0.25), 1e-9);
  EXPECT_NEAR(cut["recall"], 100 * (0.8 + 0.75 + 2.0 / 3 + 0.5) / 4, 1e-9);
  EXPECT_EQ(score_lines({""}, {"a"})["chrf"], 0);
  EXPECT_EQ(score_lines({"\uFEFFa b c d\r"}, {"x"}, {"--ref", write("second", "a b c d")})["chrf"],
            100);
}

TEST_F(Scores, TheBootstrapTellsRealDifferencesFromChance) {
  const Lines references = made_up_lines(200, 1);
  const auto spoil = [&](const std::string& name, size_t every, size_t from) {
    Lines lines = references;
    for (size_t i = from; i < lines.size(); i += every) lines[i] = "x";
    return write_lines(name, lines);
  };
  const Json systems = score({spoil("first", 8, 0), spoil("similar", 8, 1), spoil("worse", 2, 0),
                              "--bootstrap", "--ref", write_lines("ref", references)});
  EXPECT_NEAR(systems[0]["margins"]["chrf"], 4.5, 2);
  EXPECT_GT(systems[1]["p_values"]["chrf"], 0.05);
  EXPECT_LT(systems[2]["p_values"]["chrf"], 0.01);
}

TEST_F(Scores, BadFilesAreNamed) {
  const auto refusal = [&](const std::string& text) {
    return tarjuma({"score", write("hyp", text), "--ref", write("ref", "a\nb\n")});
  };
  EXPECT_EQ(refusal("a\n").code, 2);
  EXPECT_THAT(refusal("a\n").output, HasSubstr("hyp has 1 lines and"));
  EXPECT_THAT(refusal("a\n\xff\n").output, HasSubstr("hyp:2: is not UTF-8"));
}

}  // namespace
}  // namespace tarjuma::tests
