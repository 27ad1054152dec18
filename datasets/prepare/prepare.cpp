#include "datasets/prepare/prepare.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "datasets/prepare/convert.h"
#include "datasets/prepare/fingerprint.h"
#include "datasets/prepare/survey.h"
#include "datasets/shards/held_out_text.h"
#include "datasets/shards/indexing.h"
#include "datasets/shards/prepared_data.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma {
namespace {

std::string make_vocabulary(const VocabularyOptions& options,
                            std::map<std::string, TextSample> texts, const LineFilter& filter) {
  if (!options.file.empty()) return Vocabulary(options.file).bytes();
  std::vector<LanguageSample> samples;
  // Each sample is freed once it is counted.
  for (; !texts.empty(); texts.erase(texts.begin())) {
    samples.push_back(texts.begin()->second.count_words(filter));
  }
  return learn_vocabulary(samples, options.size, options.alpha);
}

void report_unknown_text(const PreparedData& data) {
  for (const auto& [language, counts] : data.piece_counts) {
    if (const int64_t unknown = counts[data.vocabulary.unknown()]; unknown > 0) {
      spdlog::warn("{} stretches of {} text became <unk>: the vocabulary has no byte fallback",
                   unknown, language);
    }
  }
}

void write_data(const PrepareOptions& options, const std::string& fingerprint,
                const fs::path& folder, int threads) {
  LineFilter filter{.held_out = HeldOutLines(options.corpora)};
  Survey survey = survey_text(options, threads);
  for (const auto& [language, sample] : survey.samples) {
    if (sample.is_latin_script()) filter.latin_script_languages.insert(language);
  }

  write_file(folder / kVocabularyFile,
             make_vocabulary(options.vocabulary, std::move(survey.samples), filter));
  const Vocabulary vocabulary(folder / kVocabularyFile);
  if (options.vocabulary.file.empty() && vocabulary.size() < options.vocabulary.size) {
    spdlog::warn("the text cannot supply {} pieces, so the vocabulary size is lowered to {}",
                 options.vocabulary.size, vocabulary.size());
  }

  Manifest manifest{.fingerprint = fingerprint};
  Converter converter(options, filter, vocabulary, threads, survey.lines);
  for (const CorpusOptions& corpus : options.corpora) {
    manifest.corpora.push_back(converter.convert(corpus, folder));
    keep_held_out_text(corpus, folder, manifest.corpora.back());
  }
  end_progress();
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

void prepare_data(const PrepareOptions& options, const fs::path& folder, int threads,
                  IfStale if_stale) {
  const Fingerprint fingerprint(options, folder);
  const bool exists = fs::exists(folder) && !fs::is_empty(folder);
  const std::string prepared_from =
      fs::exists(folder / kManifestFile) ? Manifest::read(folder).fingerprint : "";
  if (prepared_from == fingerprint.value()) {
    update_weights(options, folder, if_stale);
    spdlog::info("{} is up to date", folder.string());
  } else if (exists && prepared_from.empty()) {
    throw InputError(
        "{}: holds files that tarjuma did not prepare. Move them, or choose another --out",
        folder.string());
  } else if (exists && if_stale == IfStale::refuse) {
    throw InputError(
        "the text or its settings have changed since {} was prepared, and the run has "
        "checkpoints. Restore them, or choose another --out",
        folder.string());
  } else {
    const Stopwatch stopwatch;
    spdlog::info("preparing {}", folder.string());
    write_folder(folder, [&](const fs::path& draft) {
      write_data(options, fingerprint.value(), draft, threads);
    });
    spdlog::info("prepared in {}", format_duration(stopwatch.seconds()));
  }
  fingerprint.remember(folder);
}

}  // namespace tarjuma
