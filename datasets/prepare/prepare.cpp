#include "datasets/prepare/prepare.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "datasets/prepare/corpus_writer.h"
#include "datasets/prepare/encode.h"
#include "datasets/prepare/fingerprint.h"
#include "datasets/prepare/survey.h"
#include "datasets/shards/held_out_text.h"
#include "datasets/shards/indexing.h"
#include "datasets/shards/prepared_data.h"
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

void write_data(const PrepareOptions& options, const Workbench& workbench, const fs::path& folder) {
  const auto gone = [&] {
    return Error("{}: has lost a file. Run the command again", workbench.folder().string());
  };
  const std::optional<Groundwork> groundwork = workbench.groundwork();
  if (!groundwork) throw gone();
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
    CorpusWriter writer(corpus, folder, vocabulary, options.shard_tokens);
    for (; number < stretches.size() && stretches[number].corpus == manifest.corpora.size();
         ++number) {
      stop_if_requested();
      const std::optional<EncodedStretch> encoded = workbench.get(number);
      if (!encoded) throw gone();
      writer.write(*encoded);
    }
    keep_held_out_text(corpus, folder, manifest.corpora.emplace_back(std::move(writer).finish()));
  }
  write_index(folder, manifest);
  for (const Corpus& corpus : manifest.corpora) spdlog::info("  {}", corpus.summary());
  report_unknown_text(PreparedData(folder));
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
}

}  // namespace tarjuma
