#include <spdlog/spdlog.h>

#include "datasets/shards/indexing.h"
#include "launch/commands/commands.h"

namespace tarjuma {

ExitCode index_command(const std::filesystem::path& folder) {
  const Manifest manifest = index_own_shards(folder);
  for (const Corpus& corpus : manifest.corpora) spdlog::info("{}", corpus.summary());
  spdlog::info("wrote {}", (folder / kManifestFile).string());
  return kDone;
}

}  // namespace tarjuma
