#include "trainer/report/report.h"

#include <fmt/ranges.h>

#include <cmath>

#include "datasets/text/text_lines.h"
#include "trainer/loop/metrics.h"
#include "trainer/report/html.h"

namespace tarjuma {
namespace {

using Charts = std::map<std::string, std::map<std::string, html::Curve>>;  // By title and curve.

constexpr std::array kTitles{"Training loss",   "Validation loss", "Validation chrF",
                             "Validation BLEU", "Tokens a second", "Per cent of the time"};
enum Chart : uint8_t { kTrainingLoss, kValidLoss, kChrf, kBleu, kSpeed, kTime };

void add_points(const Json& line, Charts& charts) {
  const auto add = [&](Chart chart, const std::string& curve, const Json& from, const char* key,
                       double scale = 1) {
    if (!from.contains(key) || !from[key].is_number()) return;
    const double value = from[key];
    charts[kTitles.at(chart)][curve].push_back(
        {line.value("step", 0.0), chart == kValidLoss ? std::log(value) : scale * value});
  };
  add(kTrainingLoss, line.value("objective", ""), line, "loss");
  add(kSpeed, "all ranks", line, "tokens_per_s");
  add(kTime, "computing", line, "compute", 100);
  add(kTime, "waiting for ranks", line, "rank_wait", 100);
  add(kTime, "waiting for data", line, "data_wait", 100);
  for (const Json& score : line.value("valid", Json::array())) {
    const std::string language = score.value("language", "");
    add(kValidLoss, score.value("objective", "") + ' ' + language, score, "perplexity");
    add(kChrf, language, score, "chrf");
    add(kBleu, language, score, "bleu");
  }
}

Json read_mixes(const fs::path& run_folder) {
  const Json mixes = Json::parse(std::ifstream(run_folder / kMixFile), nullptr, false);
  return mixes.is_object() ? mixes : Json::object();
}

std::string describe_mix(const Json& mix) {
  Table table{{"Objective", "Corpus", "Language", "Asked for", "Drawn", "Examples drawn",
               "Passes over the corpus"}};
  for (const Json& row : mix) {
    table.push_back({row.value("objective", ""), row.value("corpus", ""), row.value("language", ""),
                     fmt::format("{:.1f}%", 100 * row.value("asked", 0.0)),
                     fmt::format("{:.1f}%", 100 * row.value("drawn", 0.0)),
                     fmt::format("{:.0f}", row.value("examples", 0.0)),
                     fmt::format("{:.1f}", row.value("passes", 0.0))});
  }
  return html::text("h3", "Language mix") + html::table(table);
}

std::string describe_stages(const Job& job) {
  std::map<std::string, Charts> charts;
  read_metrics(job.folder,
               [&](const Json& line) { add_points(line, charts[line.value("stage", "")]); });
  const Json mixes = read_mixes(job.folder);
  std::string all;
  for (const StageOptions& stage : job.options.stages) {
    if (!charts.contains(stage.name)) continue;
    all += html::text("h2", "Stage " + stage.name);
    for (const char* title : kTitles)
      all += html::chart(title, "update", charts[stage.name][title]);
    if (mixes.contains(stage.name)) all += describe_mix(mixes[stage.name]);
  }
  return all;
}

std::string describe_data(const PreparedData& data) {
  Table table{{"Corpus", "Role", "Kept", "Cleaned", "Dropped"}};
  for (const Corpus& corpus : data.manifest.corpora) {
    table.push_back({corpus.name + (corpus.synthetic.empty() ? "" : " (synthetic)"),
                     std::string(name_of(corpus.role)), std::to_string(corpus.sentences()),
                     std::to_string(corpus.cleaned),
                     corpus.dropped.empty() ? "0" : corpus.list_drops()});
  }
  std::string all = html::text("h2", "Data") + html::table(table);
  if (!fs::exists(data.folder / kNoticesFile)) return all;
  for (const std::string& notice : split_lines(read_file(data.folder / kNoticesFile)))
    all += html::text("p", "Warning: " + notice);
  return all;
}

}  // namespace

void note_mix(const Job& job, const StageOptions& stage, const Sampler& sampler,
              std::span<const double> drawn) {
  Json mixes = read_mixes(job.folder);
  Json& mix = mixes[stage.name] = Json::array();
  for (const auto& [objective, weight] : stage.sampling.objectives) {
    const std::vector<double>& chances = sampler.chances(objective);
    double total = 0;
    for (size_t i = 0; i < chances.size(); ++i) total += chances[i] > 0 ? drawn[i] : 0;
    for (size_t i = 0; i < chances.size(); ++i) {
      if (chances[i] == 0) continue;
      const Source& source = sampler.sources()[i];
      mix.push_back({{"objective", name_of(objective)},
                     {"corpus", source.corpus().name +
                                    (source.corpus().synthetic.empty() ? "" : " (synthetic)")},
                     {"language", source.language()},
                     {"asked", chances[i]},
                     {"drawn", drawn[i] / std::max(total, 1.0)},
                     {"examples", drawn[i]},
                     {"passes", drawn[i] / static_cast<double>(source.examples())}});
    }
  }
  write_file(job.folder / kMixFile, mixes.dump(1) + '\n');
}

void write_report(const Job& job, std::span<const TranslatedSet> sets, const Table& scores) {
  std::string body;
  if (!scores.empty()) body += html::text("h2", "Test scores") + html::table(scores);
  body += describe_stages(job) + describe_data(job.data);
  if (!sets.empty()) body += html::text("h2", "Translations");
  for (const TranslatedSet& set : sets)
    body += describe_translations(set, job.options.test.tokeniser);
  const std::string page =
      html::page("tarjuma: " + fs::canonical(job.folder).filename().string(), body);
  const fs::path file = job.folder / kReportFile;
  if (!fs::exists(file) || read_file(file) != page) write_file(file, page);
}

}  // namespace tarjuma
