#include <re2/re2.h>

#include <set>

#include "launch/recipe/recipe.h"
#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

Lines matches(const RE2& pattern, std::string_view text) {
  Lines found;
  for (std::string match; RE2::FindAndConsume(&text, pattern, &match);) found.push_back(match);
  return found;
}

Lines shell_blocks(const fs::path& page) {
  return matches("(?s)```sh\\n(.*?)```", read_file(page));
}

using Manual = ProgramTest;

// With the sample for text, and seconds for minutes.
TEST_F(Manual, TheCommandsOfTheFirstPagesRun) {
  fs::create_directory(path("bin"));
  fs::create_symlink(program()[0], path("bin/tarjuma"));
  std::string script = R"(PATH="$0:$PATH"; mv patterns.hi train.hi; mv patterns.mr train.mr)"
                       "\n";
  for (const char* page : {"docs/start.md", "docs/exporting.md"}) {
    for (const std::string& block : shell_blocks(source_path(page))) script += block;
  }
  RE2::GlobalReplace(&script, "--time [0-9]+[mh]", "--time 3s");
  const std::string output =
      must_run({"env", "--chdir", path("text"), "bash", "-ec", script, path("bin")});
  EXPECT_THAT(output, AllOf(HasSubstr("copying the source"), HasSubstr("example.py")));
}

TEST_F(Manual, EveryCommandOnEveryPageHasItsOptionsAndAnExample) {
  std::map<std::string, std::string> helps;
  std::vector<fs::path> pages{fs::directory_iterator(source_path("docs")), {}};
  pages.push_back(source_path("README.md"));
  for (const fs::path& page : pages) {
    for (const std::string& line :
         matches(R"((?m)(?:^|`|/)tarjuma ([a-z]+(?: [^`#|>\n]*)?))", read_file(page))) {
      const std::string command = matches("^(tagger [a-z]+|[a-z]+)", line).at(0);

      std::string& help = helps[command];
      if (help.empty()) help = must_run(program() + matches("([a-z]+)", command) + Words{"--help"});
      EXPECT_THAT(help, HasSubstr("Example: tarjuma " + command)) << page;
      for (const std::string& option :
           matches(" (--[a-z][a-z-]*)", line.substr(0, line.find(" -- "))))
        EXPECT_THAT(help, HasSubstr(option + ' ')) << page << ": " << line;
    }
  }
  EXPECT_GE(helps.size(), 14);
}

// A key that is far from any other is answered with all the keys of its table.
TEST_F(Manual, ListsTheKeysThatTheCodeKnows) {
  std::set<std::string> known;
  for (const char* table : {"", "corpus.1.", "vocabulary.", "prepare.", "factors.", "model.",
                            "sampling.", "stage.1.", "test."}) {
    for (const char* type : {"model.type=xlm", "model.type=lstm"}) {
      const fs::path recipe = write(
          "keys.toml",
          "corpus = [{ files.hi = 'text/mono.hi' }]\nstage = [{ objectives = 'mt', steps = 1 }]");
      const std::string message = refusal_of(
          [&] { load_recipe(recipe, Lines{type, table + std::string(40, 'q') + "=1"}); });
      ASSERT_THAT(message, HasSubstr("The keys here are:"));
      for (const std::string& key : matches("([a-z_0-9]+)", message.substr(message.rfind(':'))))
        known.insert(key);
    }
  }
  std::set<std::string> listed;
  const std::string page = read_file(source_path("docs/recipes.md"));
  for (const std::string& names : matches(R"(\n(\| `[^|\n]*|## .*))", page)) {
    for (const std::string& key : matches(R"(`\[*(?:[a-z]+\.)?([a-z_0-9]+)\]*`)", names))
      listed.insert(key);
  }
  EXPECT_EQ(listed, known);
}

TEST_F(Manual, BashCompletesCommandsOptionsAndChoices) {
  const auto complete = [&](const Words& words) {
    const std::string script =
        R"(source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tarjuma "$1"; echo "${COMPREPLY[@]}")";
    return must_run(Words{"bash", "-c", script, source_path("launch/completion.bash")} + program() +
                    words);
  };
  EXPECT_EQ(complete({"in"}), "init index inspect\n");
  EXPECT_EQ(complete({"tagger", "eval", "--j"}), "--json\n");
  EXPECT_EQ(complete({"export", "--format", ""}), "transformers ctranslate2\n");
  EXPECT_EQ(complete({"run", ""}), "\n");
  EXPECT_THAT(must_run(program() + Words{"--version"}),
              testing::ContainsRegex("LibTorch [0-9].* MPI .*HDF5 [0-9].*SentencePiece [0-9]"));
}

}  // namespace
}  // namespace tarjuma::tests
