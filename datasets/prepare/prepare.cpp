#include "datasets/prepare/prepare.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "datasets/prepare/corpus_writer.h"
#include "datasets/prepare/encode.h"
#include "datasets/prepare/fingerprint.h"
#include "datasets/prepare/pair_audit.h"
#include "datasets/prepare/survey.h"
#include "datasets/shards/held_out_text.h"
#include "datasets/shards/indexing.h"
#include "datasets/shards/prepared_data.h"
#include "datasets/text/text_lines.h"
#include "support/activity.h"
#include "support/error.h"
#include "support/files.h"
#include "support/stop.h"

namespace tarjuma {
namespace {

// Lists the factors too.
std::string make_vocabulary(const PrepareOptions& options, std::map<std::string, TextSample> texts,
                            const LineFilter& filter, Factoring& factoring) {
  const VocabularyOptions& wanted = options.vocabulary;
  const bool needs_counts =
      wanted.file.empty() || options.factors.method == FactorMethod::embeddings;
  std::vector<LanguageSample> samples;
  FactorCounts factors;
  // Each sample is freed once it is counted.
  for (; needs_counts && !texts.empty(); texts.erase(texts.begin())) {
    samples.push_back(texts.begin()->second.count_words(filter, factoring, factors));
  }
  factoring.list_factors(factors, options.factors.stems);
  return wanted.file.empty() ? learn_vocabulary(samples, wanted.size, wanted.alpha)
                             : Vocabulary(wanted.file).bytes();
}

void report_unknown_text(const PreparedData& data) {
  for (const auto& [language, counts] : data.piece_counts) {
    if (const int64_t unknown = counts[data.vocabulary.unknown()]; unknown > 0) {
      spdlog::warn("{} stretches of {} text became <unk>: the vocabulary has no byte fallback",
                   unknown, language);
    }
  }
}

void lay_groundwork(const PrepareOptions& options, const std::string& fingerprint,
                    const Workbench& workbench, int threads) {
  enter_phase("surveying the text");
  LineFilter filter{.held_out = HeldOutLines(options.corpora)};
  Factoring factoring(options.factors);
  Survey survey = survey_text(options, factoring, threads);
  for (const auto& [language, sample] : survey.samples) {
    if (sample.is_latin_script() || factoring.is_given(language))
      filter.uncleaned_languages.insert(language);
  }
  enter_phase("learning the vocabulary");
  const std::string vocabulary =
      make_vocabulary(options, std::move(survey.samples), filter, factoring);
  workbench.start({fingerprint, filter.uncleaned_languages, std::move(survey.stretches)},
                  vocabulary, factoring);
}

[[noreturn]] void fail_as_lost(const Workbench& workbench) {
  throw Error("{}: has lost a file. Run the command again", workbench.folder().string());
}

EncodedStretch fetch(const Workbench& workbench, size_t number) {
  stop_if_requested();
  std::optional<EncodedStretch> encoded = workbench.get(number);
  if (!encoded) fail_as_lost(workbench);
  return std::move(*encoded);
}

std::vector<std::string> audit_pairs(const PrepareOptions& options, const Workbench& workbench,
                                     const std::vector<Stretch>& stretches,
                                     const PreparedData& data) {
  constexpr size_t kMostNotices = 50;
  std::vector<std::string> notices;
  for (size_t begin = 0, end = 0; begin < stretches.size(); begin = end) {
    for (end = begin + 1; end < stretches.size() && stretches[end].first_line > 0;) ++end;
    const CorpusOptions& corpus = options.corpora[stretches[begin].corpus];
    if (corpus.languages.size() != 2 || corpus.hold_out) continue;
    PairAudit audit(corpus, stretches[begin].part, data.vocabulary, data.piece_counts);
    for (size_t number = begin; number < end; ++number) audit.add(fetch(workbench, number));
    std::ranges::move(std::move(audit).finish(), std::back_inserter(notices));
  }
  if (const size_t all = notices.size(); all > kMostNotices) {
    notices.resize(kMostNotices);
    notices.push_back(fmt::format("and {} more like these", all - kMostNotices));
  }
  return notices;
}

void write_data(const PrepareOptions& options, const Workbench& workbench, const fs::path& folder) {
  const std::optional<Groundwork> groundwork = workbench.groundwork();
  if (!groundwork) fail_as_lost(workbench);
  const Vocabulary vocabulary(workbench.vocabulary_file());
  write_file(folder / kVocabularyFile, vocabulary.bytes());
  Factoring::in_folder(workbench.folder()).write(folder);
  if (options.vocabulary.file.empty() && vocabulary.size() < options.vocabulary.size) {
    spdlog::warn("the text cannot supply {} pieces, so the vocabulary size is lowered to {}",
                 options.vocabulary.size, vocabulary.size());
  }

  Manifest manifest{.fingerprint = groundwork->fingerprint};
  const std::vector<Stretch>& stretches = groundwork->stretches;
  size_t number = 0;
  for (const CorpusOptions& corpus : options.corpora) {
    CorpusWriter writer(corpus, folder, vocabulary, options);
    for (; number < stretches.size() && stretches[number].corpus == manifest.corpora.size();
         ++number) {
      writer.write(fetch(workbench, number), stretches[number].part);
    }
    keep_held_out_text(corpus, folder, manifest.corpora.emplace_back(std::move(writer).finish()));
  }
  write_index(folder, manifest);
  for (const Corpus& corpus : manifest.corpora) spdlog::info("  {}", corpus.summary());
  const PreparedData data(folder);
  report_unknown_text(data);
  const std::vector<std::string> notices = audit_pairs(options, workbench, stretches, data);
  for (const std::string& notice : notices) spdlog::warn("{}", notice);
  if (!notices.empty()) write_file(folder / kNoticesFile, join_lines(notices));
}

// Weights are in the manifest for runs that share the folder, but the shards do not depend on them.
void update_weights(const PrepareOptions& options, const fs::path& folder, IfStale if_stale) {
  PreparedData data(folder);
  data.verify_shards_newer_than_manifest();
  bool changed = false;
  for (size_t i = 0; i < options.corpora.size(); ++i) {
    const CorpusOptions& corpus = options.corpora[i];
    if (std::exchange(data.manifest.corpora[i].weight, corpus.weight) == corpus.weight) continue;
    if (if_stale == IfStale::refuse) {
      throw InputError(
          "the weight of corpus {} has changed since this run was started. Restore it, "
          "or choose another --out",
          corpus.name);
    }
    changed = true;
  }
  if (changed) data.manifest.write(folder);
}

}  // namespace

bool Preparation::begin(int threads, IfStale if_stale) const {
  enter_phase("checking the text");
  const Workbench workbench(folder);
  const std::optional<Groundwork> earlier = workbench.groundwork();
  const Fingerprint fingerprint(options, earlier ? workbench.folder() : folder);
  const bool exists = fs::exists(folder) && !fs::is_empty(folder);
  const std::string prepared_from =
      fs::exists(folder / kManifestFile) ? Manifest::read(folder).fingerprint : "";
  if (prepared_from == fingerprint.value()) {
    update_weights(options, folder, if_stale);
    remove_folder(workbench.folder());
    fingerprint.remember(folder);
    spdlog::info("{} is up to date", folder.string());
    return false;
  }
  if (exists && prepared_from.empty()) {
    throw InputError(
        "{}: holds files that tarjuma did not prepare. Move them, or choose another --out",
        folder.string());
  }
  if (exists && if_stale == IfStale::refuse) {
    throw InputError(
        "the text or its settings have changed since {} was prepared, and the run has "
        "checkpoints. Restore them, or choose another --out",
        folder.string());
  }
  const bool goes_on = earlier && earlier->fingerprint == fingerprint.value();
  spdlog::info("{} {}", goes_on ? "going on with" : "preparing", folder.string());
  if (!goes_on) lay_groundwork(options, fingerprint.value(), workbench, threads);
  fingerprint.remember(workbench.folder());
  return true;
}

void Preparation::encode(int threads, RankShare share) const {
  enter_phase("encoding the text");
  encode_stretches(options, Workbench(folder), threads, share);
}

void Preparation::finish() const {
  enter_phase("writing shards");
  const Workbench workbench(folder);
  write_folder(folder, [&](const fs::path& draft) {
    write_data(options, workbench, draft);
    fs::copy_file(workbench.folder() / kInputChecksumsFile, draft / kInputChecksumsFile);
  });
  remove_folder(workbench.folder());
  const auto has_drops = [](const Corpus& corpus) { return !corpus.dropped.empty(); };
  if (std::ranges::any_of(Manifest::read(folder).corpora, has_drops))
    spdlog::info("what was dropped is listed in {}", (folder / kDroppedFile).string());
}

}  // namespace tarjuma
