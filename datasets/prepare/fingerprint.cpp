#include "datasets/prepare/fingerprint.h"

#include <sys/stat.h>

#include <ctime>

#include "datasets/factors/factoring.h"
#include "datasets/prepare/corpus_reader.h"
#include "support/checksum.h"
#include "support/error.h"
#include "support/files.h"
#include "support/record.h"

namespace tarjuma {

Fingerprint::Fingerprint(const PrepareOptions& options, const fs::path& folder) {
  const Json memory = Json::parse(std::ifstream(folder / kInputChecksumsFile), nullptr, false);
  if (memory.is_object()) remembered_ = memory.get<Checksums>();

  const VocabularyOptions& vocabulary = options.vocabulary;
  Json parts = Json::array({options.max_length, options.shard_tokens, vocabulary.sample_bytes});
  parts.push_back(vocabulary.file.empty() ? Json::array({vocabulary.size, vocabulary.alpha})
                                          : Json(checksum_of(vocabulary.file)));
  // Left out at their defaults, so that folders from before these keys stay up to date.
  if (options.max_ratio != PrepareOptions().max_ratio || options.keeps_duplicates)
    parts.push_back(Json::array({options.max_ratio, options.keeps_duplicates}));
  const FactorOptions& factors = options.factors;
  if (factors.method != FactorMethod::none) {
    parts.push_back(Json::array({factors.method, factors.english, factors.given, factors.stems}));
  }
  for (const fs::path& path : {factors.treebank, factors.tagger}) {
    if (!path.empty()) parts.push_back(checksum_of(path));
  }
  if (!factors.model.empty()) parts.push_back(Factoring::hash_of(factors.model));
  for (const CorpusOptions& corpus : options.corpora) {
    parts.push_back(
        Json::array({corpus.name, name_of(corpus.role), corpus.languages, corpus.clean}));
    if (!corpus.columns.empty()) parts.push_back(corpus.columns);
    if (corpus.hold_out)
      parts.push_back(Json::array({corpus.hold_out->first, corpus.hold_out->count}));
    if (!corpus.synthetic.empty()) parts.push_back(corpus.synthetic);
    for (const AlignedFiles& files : corpus.parts) {
      for (const fs::path& path : files) parts.push_back(checksum_of(path));
    }
  }
  value_ = checksum(parts.dump());
}

std::string Fingerprint::checksum_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    throw InputError("{}: cannot open: {}", path.string(), last_system_error());
  }
  if (!S_ISREG(status.st_mode)) {
    throw InputError(
        "{}: is not a plain file. Text is read twice, so it cannot be a pipe or a folder",
        path.string());
  }
  // File times can be as coarse as two seconds: a file this fresh could change again unnoticed.
  if (status.st_ctime + 2 >= std::time(nullptr)) return file_checksum(path);
  const std::string stamp =
      fmt::format("{} {} {}.{} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                  status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  const auto known = remembered_.find(stamp);
  return current_[stamp] = known != remembered_.end() ? known->second : file_checksum(path);
}

void Fingerprint::remember(const fs::path& folder) const {
  if (current_ != remembered_ || !fs::exists(folder / kInputChecksumsFile)) {
    write_file(folder / kInputChecksumsFile, Json(current_).dump());
  }
}

}  // namespace tarjuma
