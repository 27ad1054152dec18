#include "datasets/shards/prepared_data.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "datasets/shards/indexing.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma {
namespace {

using ChangeTime = std::pair<int64_t, int64_t>;

// Unlike the modification time, this one moves when a file is renamed or restored.
ChangeTime change_time(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    throw InputError("{}: {}. Restore it, or prepare the data again", path.string(),
                     last_system_error());
  }
  return {status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

void verify_shards_since(const PreparedData& data, ChangeTime since) {
  for (const Corpus& corpus : data.manifest.corpora) {
    for (const Shard& shard : corpus.shards) {
      if (change_time(data.folder / shard.file) < since) continue;
      const ShardContent content = scan_shard(data.folder, shard.file, data.vocabulary);
      if (content.shard != shard || content.languages != corpus.languages) {
        throw InputError(
            "{}: is not the shard that the manifest lists. Restore it, prepare the "
            "data again, or, if you meant to change it, run tarjuma index",
            (data.folder / shard.file).string());
      }
    }
  }
}

}  // namespace

PreparedData::PreparedData(const fs::path& path)
    : folder(path),
      manifest(Manifest::read(path)),
      vocabulary(path / kVocabularyFile),
      factoring(Factoring::in_folder(path)),
      piece_counts(read_piece_counts(path, manifest)),
      languages(manifest.languages()) {
  if (vocabulary.hash() != manifest.vocabulary_hash) {
    throw InputError(
        "{}: is not the vocabulary that the shards were made with. Restore it, or "
        "prepare the data again",
        (path / kVocabularyFile).string());
  }
  if (Factoring::hash_of(path) != manifest.factors_hash) {
    throw InputError(
        "{}: {} and {} are not those that the shards were made with. Restore them, or prepare the "
        "data again",
        path.string(), kFactorsFile, kTaggerFile);
  }
}

int32_t PreparedData::language_id(const std::string& language) const {
  return static_cast<int32_t>(std::ranges::find(languages, language) - languages.begin());
}

void PreparedData::verify_all_shards() const { verify_shards_since(*this, {}); }

void PreparedData::verify_shards_newer_than_manifest() const {
  verify_shards_since(*this, change_time(folder / kManifestFile));
}

}  // namespace tarjuma
