#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

using Outputs = ProgramTest;

TEST_F(Outputs, TheReportHasEachPartAndTextStaysText) {
  write("text/test.hi", "<script>alert(1)</script> & घर\n");
  write("text/test.mr", "\"घर\" </td>\n");
  run("out", {"stage.b.steps=12"});
  run("out");
  const std::string page = read_file(path("out/report.html"));
  for (const char* part : {"Test scores", "Stage a", "Training loss", "Validation chrF",
                           "waiting for data", "Asked for", "1 wholly foreign",
                           "Words in the source", "Worst", "&#60;script&#62;alert(1)"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  EXPECT_THAT(page,
              AllOf(Not(HasSubstr("<script")), Not(HasSubstr("http")), Not(HasSubstr("nan"))));
  EXPECT_EQ(occurrences(read_file(path("out/tensorboard/events.out.tfevents.tarjuma")),
                        "b/learning_rate"),
            30);
}

// bench/check_formats.py loads exports into the real libraries.
TEST_F(Outputs, WhatCannotBeExportedSaysWhyAndWritesNothing) {
  const auto exported = [&](const fs::path& model, const Words& options) {
    return tarjuma(Words{"export", model, "--out", path("export/"), "--format"} + options).output;
  };
  run("out", {"model.feed_forward=16"});
  EXPECT_THAT(exported(path("out"), {"transformers"}), HasSubstr("feed_forward is 4 x width"));
  EXPECT_THAT(exported(path("out"), {"ctranslate2"}), HasSubstr("needs a direction"));
  EXPECT_THAT(exported(path("out/checkpoints/1-a-00000030"), {"ctranslate2"}),
              HasSubstr("is an encoder"));
  EXPECT_THAT(
      exported(source_path("tests/formats/version-2-factored/checkpoints/1-stage1-00000003"),
               {"ctranslate2"}),
      testing::ContainsRegex("is an LSTM|has factors"));
  EXPECT_FALSE(fs::exists(path("export")));
  EXPECT_THAT(exported(path("out"), {"ctranslate2", "--to", "hi"}), HasSubstr("mr-hi translator"));
  EXPECT_THAT(exported(path("out"), {"transformers", "--to", "hi"}),
              HasSubstr("not an empty folder"));
  EXPECT_TRUE(fs::exists(path("export/model.bin")));
}

}  // namespace
}  // namespace tarjuma::tests
