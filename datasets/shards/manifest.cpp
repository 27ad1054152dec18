#include "datasets/shards/manifest.h"

#include <fmt/ranges.h>

#include <set>

#include "support/checksum.h"
#include "support/error.h"
#include "support/files.h"
#include "support/record.h"

namespace tarjuma {
namespace {

constexpr RecordFormat kManifestFormat{"tarjuma data", 2};
constexpr std::string_view kPieceCountsFile = "piece_counts.json";

}  // namespace

NLOHMANN_JSON_SERIALIZE_ENUM(Role, {{Role::train, name_of(Role::train)},
                                    {Role::valid, name_of(Role::valid)},
                                    {Role::test, name_of(Role::test)}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shard, file, checksum, sentences, tokens, longest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Corpus, name, role, languages, weight, synthetic,
                                                shards, dropped, cleaned, text_checksums)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Manifest, vocabulary_hash, factors_hash,
                                                piece_counts_checksum, fingerprint, corpora)

int64_t Corpus::sentences() const {
  int64_t total = 0;
  for (const Shard& shard : shards) total += shard.sentences;
  return total;
}

int64_t Corpus::tokens(size_t side) const {
  int64_t total = 0;
  for (const Shard& shard : shards) total += shard.tokens[side];
  return total;
}

std::string Corpus::summary() const {
  std::string text = fmt::format("{} ({}): {} {}", name, name_of(role), sentences(),
                                 is_parallel() ? "pairs" : "lines");
  for (size_t side = 0; side < languages.size(); ++side) {
    text += fmt::format(", {} {} tokens", tokens(side), languages[side]);
  }
  if (cleaned > 0) text += fmt::format("; {} lines cleaned of URLs, e-mail or English", cleaned);
  if (!dropped.empty()) text += "; dropped " + list_drops();
  return text;
}

std::string Corpus::list_drops() const {
  std::vector<std::string> reasons;
  for (const auto& [reason, count] : dropped)
    reasons.push_back(fmt::format("{} {}", count, reason));
  return fmt::to_string(fmt::join(reasons, ", "));
}

std::vector<std::string> Manifest::languages() const {
  std::set<std::string> all;
  for (const Corpus& corpus : corpora) all.insert_range(corpus.languages);
  return {all.begin(), all.end()};
}

std::string Manifest::identity() const {
  Json parts = Json::array({vocabulary_hash, languages()});
  if (!factors_hash.empty()) parts.push_back(factors_hash);
  for (const Corpus& corpus : corpora) {
    if (corpus.role == Role::test) continue;
    parts.push_back(Json::array({corpus.name, corpus.role, corpus.languages, corpus.weight}));
    if (!corpus.synthetic.empty()) parts.push_back(corpus.synthetic);
    for (const Shard& shard : corpus.shards) parts.push_back(shard.checksum);
  }
  return checksum(parts.dump());
}

Manifest Manifest::read(const fs::path& folder) {
  return read_record(folder / kManifestFile, kManifestFormat).get<Manifest>();
}

void Manifest::write(const fs::path& folder) const {
  write_record(folder / kManifestFile, kManifestFormat, *this);
}

std::string write_piece_counts(const fs::path& folder, const PieceCounts& counts) {
  const std::string text = Json(counts).dump() + '\n';
  write_file(folder / kPieceCountsFile, text);
  return checksum(text);
}

PieceCounts read_piece_counts(const fs::path& folder, const Manifest& manifest) {
  const std::string text = read_file(folder / kPieceCountsFile);
  if (checksum(text) != manifest.piece_counts_checksum) {
    throw InputError("{}: does not match the manifest. Restore it, or prepare the data again",
                     (folder / kPieceCountsFile).string());
  }
  return Json::parse(text).get<PieceCounts>();
}

}  // namespace tarjuma
