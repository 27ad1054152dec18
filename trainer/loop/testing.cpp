#include "trainer/loop/testing.h"

#include <spdlog/spdlog.h>

#include <optional>

#include "datasets/shards/held_out_text.h"
#include "datasets/text/text_lines.h"
#include "support/checksum.h"
#include "support/files.h"
#include "trainer/loop/shared_translation.h"
#include "trainer/model/model_folder.h"
#include "trainer/model/network.h"
#include "trainer/report/report.h"
#include "trainer/score/scorer.h"
#include "trainer/score/table.h"

namespace tarjuma {
namespace {

Json all_scores(const Scorer& scorer, std::span<const std::string> lines) {
  Json scores;
  for (const Metric metric : kMetrics)
    scores[name_of(metric)] = scorer.compare(metric, lines).score();
  return scores;
}

Table tabulate(const Json& results) {
  Table table{score_heading("")};
  for (const Json& result : results) {
    const std::string title = fmt::format("{} {}", result["corpus"].get<std::string>(),
                                          result["direction"].get<std::string>());
    table.push_back(score_row(title, result["model"]));
    table.push_back(score_row("  copying the source", result["copy"]));
  }
  return table;
}

class Tester {
 public:
  Tester(const Job& job, const fs::path& model_folder, int64_t micro_batch_tokens)
      : job_(job),
        model_folder_(model_folder),
        settings_(check_model(model_folder)),
        micro_batch_tokens_(micro_batch_tokens) {
    const Json saved = Json::parse(std::ifstream(job.folder / kScoresFile), nullptr, false);
    earlier_ = Json::parse(job.communicator.broadcast(saved.is_array() ? saved.dump() : "[]"));
  }

  void test(const Corpus& corpus, const Direction& direction) {
    if (!settings_.model.translates(direction.from, direction.to)) return;
    const std::vector sources = read_held_out_text(job_.data, corpus, direction.from);
    const std::vector references = read_plain_text(job_.data, corpus, direction.to);
    const fs::path file =
        fs::path(kTranslationsFolder) / fmt::format("{}.{}.txt", corpus.name, direction.name());
    const auto& [search, tokeniser] = job_.options.test;
    const std::string inputs =
        checksum(Json::array({settings_.weights_checksum, file, sources, references, tokeniser,
                              search.beam, search.length_penalty, search.alpha,
                              search.coverage_penalty, search.spacing, search.mbr})
                     .dump());
    TranslatedSet& set =
        sets_.emplace_back(fmt::format("{} {}", corpus.name, direction.name()),
                           read_plain_text(job_.data, corpus, direction.from), references);
    if (job_.communicator.is_first() && fs::exists(job_.folder / file))
      set.translations = split_lines(read_file(job_.folder / file));
    const bool has_file = job_.communicator.broadcast(
                              set.translations.size() == sources.size() ? "yes" : "") == "yes";
    for (const Json& result : earlier_) {
      if (!has_file || !result.contains("inputs") || result["inputs"] != inputs) continue;
      results_.push_back(result);
      return;
    }

    spdlog::info("translating {} {}: {} lines", corpus.name, direction.name(), sources.size());
    set.translations =
        translate_together(job_, model(), direction, sources, search, micro_batch_tokens_);
    if (!job_.communicator.is_first()) return;
    const Scorer scorer({references}, tokeniser);
    Json signatures;
    for (const Metric metric : kMetrics) signatures[name_of(metric)] = scorer.signature(metric);
    fs::create_directories(job_.folder / kTranslationsFolder);
    write_file(job_.folder / file, join_lines(set.translations));
    results_.push_back({{"corpus", corpus.name},
                        {"direction", direction.name()},
                        {"translations", file},
                        {"model", all_scores(scorer, set.translations)},
                        {"copy", all_scores(scorer, set.sources)},
                        {"signatures", signatures},
                        {"inputs", inputs}});
    save();
  }

  void report() const {
    if (!job_.communicator.is_first() || results_.empty()) return;
    if (results_ != earlier_) save();
    write_report(job_, sets_, tabulate(results_));
    spdlog::info("{}The scores are in {}", format_table(tabulate(results_)),
                 (job_.folder / kScoresFile).string());
  }

 private:
  const Model& model() {
    if (!network_) network_.emplace(model_folder_, settings_.model, job_.device.traits);
    return network_->model;
  }

  void save() const {
    write_file(job_.folder / kScoreTableFile, format_table(tabulate(results_)));
    write_file(job_.folder / kScoresFile, results_.dump(1) + '\n');
  }

  const Job& job_;
  fs::path model_folder_;
  ModelSettings settings_;
  int64_t micro_batch_tokens_;
  std::optional<Network> network_;
  Json earlier_;
  Json results_ = Json::array();
  std::vector<TranslatedSet> sets_;
};

}  // namespace

void test_model(const Job& job, const fs::path& model_folder, int64_t micro_batch_tokens) {
  Tester tester(job, model_folder, micro_batch_tokens);
  for (const Corpus& corpus : job.data.manifest.corpora) {
    if (corpus.role != Role::test || !corpus.is_parallel()) continue;
    tester.test(corpus, {corpus.languages[0], corpus.languages[1]});
    tester.test(corpus, {corpus.languages[1], corpus.languages[0]});
  }
  tester.report();
}

}  // namespace tarjuma
