#include <fmt/ranges.h>

#include <algorithm>

#include "datasets/prepare/corpus_reader.h"
#include "datasets/prepare/text_checks.h"
#include "datasets/text/text_lines.h"
#include "datasets/text/unicode.h"
#include "launch/init/corpora.h"
#include "launch/init/rules.h"
#include "support/arithmetic.h"
#include "support/files.h"
#include "support/progress.h"
#include "support/record.h"

namespace tarjuma {
namespace {

struct Size {
  int64_t lines = 0;
  int64_t characters = 0;
};

Size measure(const CorpusOptions& corpus) {
  Size size;
  std::vector<int64_t> lines;
  for (size_t side = 0; side < corpus.languages.size(); ++side) {
    const std::unique_ptr<SegmentReader> reader = open_side(corpus, 0, side);
    EncodingCheck encoding(*reader);
    lines.push_back(0);
    for (std::string line; reader->append_line(line); line.clear(), ++lines.back()) {
      if (!encoding.accepts(line)) continue;
      trim_line(line);
      size.characters +=
          std::ranges::count_if(line, [](char byte) { return (byte & 0xc0) != 0x80; });
    }
    encoding.finish();
    if (lines.back() == 0) throw InputError("{}: is empty", reader->name());
  }
  if (lines[0] != lines.back()) fail_as_unequal(corpus.parts[0], lines[0], lines[1]);
  size.lines = lines[0];
  return size;
}

std::string in_quotes(const std::string& text) {
  if (!is_text(text))
    throw InputError("{}: a recipe cannot hold this name, which is not UTF-8. Rename it", text);
  return Json(text).dump();
}

std::string describe(const CorpusOptions& corpus, Size size) {
  std::string text = fmt::format("\n[[corpus]]  # {} {}\n", size.lines,
                                 corpus.languages.size() == 2 ? "pairs" : "lines");
  if (!corpus.name.empty()) text += fmt::format("name = {}\n", in_quotes(corpus.name));
  if (corpus.role != Role::train) text += fmt::format("role = \"{}\"\n", name_of(corpus.role));
  std::vector<std::string> sides;
  for (size_t side = 0; side < corpus.languages.size(); ++side) {
    const std::string value =
        corpus.columns.empty() ? corpus.parts[0][side].string() : corpus.columns[side];
    const bool is_number =
        !value.empty() && value.find_first_not_of("0123456789") == std::string::npos;
    sides.push_back(
        fmt::format("{} = {}", corpus.languages[side], is_number ? value : in_quotes(value)));
  }
  if (!corpus.columns.empty()) text += fmt::format("table = {}\n", in_quotes(corpus.parts[0][0]));
  return text + fmt::format("{} = {{ {} }}\n", corpus.columns.empty() ? "files" : "columns",
                            fmt::join(sides, ", "));
}

// The corpora share what is held out, by size.
std::string describe_hold_out(const InitOptions& options, int64_t pairs, int64_t all_pairs) {
  constexpr int64_t kEnoughPairs = 500;
  const int64_t count = std::min(divide_up(kEnoughPairs * pairs, all_pairs), (pairs + 12) / 20);
  if (!options.valid.empty() || count == 0) return "";
  return fmt::format("hold_out = {{ valid = {}{} }}  # Pairs that training never sees.\n", count,
                     options.test.empty() ? fmt::format(", test = {}", count) : "");
}

}  // namespace

ExitCode init_command(const InitOptions& options) {
  Situation situation{.direction = options.from.empty() ? "" : options.from + '-' + options.to,
                      .seconds = parse_duration(options.time),
                      .has_gpu = options.device == "cuda",
                      .cores = options.cores};
  if (situation.seconds < 1 || situation.seconds > 1e9)
    throw InputError("--time must be a duration such as 90s, 30m or 1h30m");
  if (!options.from.empty() && options.from == options.to)
    throw InputError("--from and --to must differ");
  const std::vector<CorpusOptions> corpora = identify_corpora(options);
  std::vector<Size> sizes;
  int64_t pairs = 0;
  for (const CorpusOptions& corpus : corpora) {
    const Size size = sizes.emplace_back(measure(corpus));
    if (corpus.role != Role::train) continue;
    if (corpus.languages.size() == 2) {
      pairs += size.lines;
      situation.parallel_characters += static_cast<double>(size.characters);
    } else if (options.to.empty() || options.to == corpus.languages[0]) {
      situation.mono_characters += static_cast<double>(size.characters);
      situation.mono_lines += static_cast<double>(size.lines);
    }
  }
  std::string recipe =
      "# From tarjuma init. Train it with: tarjuma run THIS-FILE --out FOLDER\nlog_every = 50\n";
  for (size_t i = 0; i < corpora.size(); ++i) {
    recipe += describe(corpora[i], sizes[i]);
    if (corpora[i].role == Role::train && corpora[i].languages.size() == 2)
      recipe += describe_hold_out(options, sizes[i].lines, pairs);
  }
  fmt::print("{}{}", recipe, propose_training(situation));
  if (std::fflush(stdout) != 0) throw Error("cannot write the recipe: {}", last_system_error());
  return kDone;
}

}  // namespace tarjuma
