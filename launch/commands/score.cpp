#include <nlohmann/json.hpp>

#include "datasets/text/text_lines.h"
#include "launch/commands/commands.h"
#include "support/error.h"
#include "trainer/score/scorer.h"
#include "trainer/score/table.h"

namespace tarjuma {
namespace {

using Report = nlohmann::ordered_json;

std::vector<std::string> read_like_first(const std::filesystem::path& path,
                                         const std::filesystem::path& first, size_t lines) {
  std::vector<std::string> text = read_lines(path);
  if (text.size() == lines) return text;
  throw InputError("{} has {} lines and {} has {}. They need one line for each segment",
                   path.string(), text.size(), first.string(), lines);
}

// Every system is compared with the first.
Report score_systems(const ScoreOptions& options) {
  const std::filesystem::path& first = options.references[0];
  std::vector<std::vector<std::string>> references{read_lines(first)};
  const size_t lines = references[0].size();
  if (lines == 0) throw InputError("{}: is empty", first.string());
  for (const auto& path : std::span(options.references).subspan(1)) {
    references.push_back(read_like_first(path, first, lines));
  }
  const Scorer scorer(std::move(references), options.tokeniser);

  Report systems = Report::array();
  std::map<Metric, std::vector<double>> first_samples;
  for (const auto& path : options.hypotheses) {
    const std::vector<std::string> hypotheses = read_like_first(path, first, lines);
    Report system{{"system", path.string()}};
    Report details;
    for (const Metric metric : kMetrics) {
      const std::string_view name = name_of(metric);
      const Scored scored = scorer.compare(metric, hypotheses);
      system[name] = scored.score();
      details["signatures"][name] = scorer.signature(metric);
      if (!options.bootstrap) continue;
      const std::vector<double> samples = scored.resample(options.samples);
      details["margins"][name] = confidence_margin(samples);
      if (first_samples.try_emplace(metric, samples).second) continue;
      details["p_values"][name] =
          p_value(scored.score() - systems[0][name].get<double>(), first_samples[metric], samples);
    }
    system.update(details);
    systems.push_back(std::move(system));
  }
  return systems;
}

void print_table(const Report& systems) {
  Table table{score_heading("")};
  const auto add_row = [&](const std::string& label, const Report& values, int decimals) {
    table.push_back(score_row(label, values, decimals));
  };
  for (const Report& system : systems) {
    add_row(system["system"], system, 2);
    if (system.contains("margins")) add_row("  95% interval, +/-", system["margins"], 2);
    if (system.contains("p_values")) add_row("  p against the first", system["p_values"], 3);
  }
  fmt::print("{}\n", format_table(table));
  for (const auto& [name, signature] : systems[0]["signatures"].items()) {
    fmt::print("{:<10}{}\n", name, signature.get<std::string>());
  }
}

}  // namespace

ExitCode score_command(const ScoreOptions& options) {
  const Report systems = score_systems(options);
  if (options.json) {
    fmt::print("{}\n", systems.dump(1, ' ', false, Report::error_handler_t::replace));
  } else {
    print_table(systems);
  }
  return kDone;
}

}  // namespace tarjuma
