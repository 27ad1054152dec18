#include <fmt/ranges.h>

#include <ranges>

#include "datasets/shards/indexing.h"
#include "datasets/shards/prepared_data.h"
#include "datasets/shards/shard_file.h"
#include "launch/commands/commands.h"
#include "support/files.h"
#include "support/progress.h"
#include "trainer/loop/checkpoints.h"
#include "trainer/model/model_folder.h"

namespace tarjuma {
namespace {

void describe_factors(const Factoring& factoring, const std::vector<std::string>& languages) {
  for (const std::string& language : languages) {
    const FactorMethod method = factoring.method_for(language);
    if (method == FactorMethod::none) continue;
    fmt::print("  factors of {}: {}, {}\n", language,
               kFactorMethodNames[static_cast<size_t>(method)],
               factoring.is_given(language) ? "given with the text" : "from the tagger");
  }
}

void describe_data(const fs::path& folder) {
  const PreparedData data(folder);
  data.verify_all_shards();
  fmt::print("data: {}\n  vocabulary: {} pieces, hash {}\n  languages: {}\n", folder.string(),
             data.vocabulary.size(), data.vocabulary.hash(), fmt::join(data.languages, ", "));
  describe_factors(data.factoring, data.languages);
  for (const Corpus& corpus : data.manifest.corpora) {
    fmt::print("  {}; shards: {}; weight {}\n", corpus.summary(), corpus.shards.size(),
               corpus.weight);
  }
}

void print_first_sentences(const fs::path& path, const Vocabulary& vocabulary) {
  constexpr int64_t kSentences = 3;
  const ShardReader reader(path, vocabulary.hash());
  for (size_t side = 0; side < reader.languages().size(); ++side) {
    const std::vector<int32_t> offsets = reader.read_chunk(side, Array::offsets, 0);
    const std::vector<Token> tokens = reader.read_chunk(side, Array::tokens, 0);
    for (int64_t i = 1;
         i <= kSentences && i < std::ssize(offsets) && offsets[i] <= std::ssize(tokens); ++i) {
      fmt::print("  {} {}: {}\n", reader.languages()[side], i,
                 vocabulary.decode({&tokens[offsets[i - 1]], tokens.data() + offsets[i]}));
    }
  }
}

void describe_shard(const fs::path& path) {
  const fs::path folder = fs::canonical(path).parent_path().parent_path().parent_path();
  if (!fs::exists(folder / kVocabularyFile)) {
    throw InputError(
        "{}: a shard is read with its vocabulary, so it must lie in a data folder, as "
        "ROLE/NAME/FILE.h5 beside {}",
        path.string(), kVocabularyFile);
  }
  const Vocabulary vocabulary(folder / kVocabularyFile);
  const auto [shard, languages] = scan_shard({}, path, vocabulary);
  fmt::print(
      "shard: {}\n  languages: {}\n  sentences: {}\n  tokens: {}\n  longest: {}\n  checksum: {}\n",
      path.string(), fmt::join(languages, ", "), shard.sentences, fmt::join(shard.tokens, ", "),
      shard.longest, shard.checksum);
  print_first_sentences(path, vocabulary);
}

void describe_model(const fs::path& folder) {
  const ModelSettings settings = check_model(folder);
  const ModelOptions& model = settings.model;
  fmt::print("model: {}\n  type: {}\n  layers: {}, ", folder.string(), model.type, model.layers);
  if (model.is_recurrent()) {
    fmt::print("width: {}, bidirectional: {}, tied embeddings: {}\n", model.width,
               model.bidirectional, model.tied_embeddings);
  } else {
    fmt::print("heads: {}, width: {}, feed-forward: {}, positions: {}\n", model.heads, model.width,
               model.feed_forward, model.positions);
  }
  describe_factors(Factoring::in_folder(folder), model.languages);
  fmt::print("  parameters: {}\n  vocabulary: {} pieces, hash {}\n  languages: {}\n",
             settings.parameters, model.vocabulary_size, settings.vocabulary_hash,
             fmt::join(model.languages, ", "));
  if (!model.has_decoder()) return;
  fmt::print("  decoder layers: {}\n  translates from {} into {}\n", model.decoder_layers,
             fmt::join(std::views::keys(model.reads), ", "),
             fmt::join(std::views::keys(model.writes), ", "));
}

void describe_checkpoint(const Checkpoint& checkpoint) {
  const StageState& state = checkpoint.state;
  fmt::print("checkpoint: {}\n  stage {}, step {}, after {} of training\n",
             checkpoint.folder.string(), state.name, state.step, format_duration(state.seconds));
  if (state.perplexity > 0) fmt::print("  validation perplexity: {:.2f}\n", state.perplexity);
  if (state.score > 0) fmt::print("  validation score: {:.2f}\n", state.score);
  if (state.result_step() != state.step) {
    fmt::print("  best so far: {:.2f} at step {}\n",
               state.best_score > 0 ? state.best_score : state.best_perplexity, state.best_step);
  }
  describe_model(checkpoint.folder);
}

// False if the folder is none of ours.
bool describe_folder(const fs::path& folder) {
  if (fs::exists(folder / kManifestFile)) {
    describe_data(folder);
  } else if (fs::exists(folder / kStateFile)) {
    describe_checkpoint(Checkpoint::open(folder));
  } else if (fs::exists(folder / kSettingsFile)) {
    describe_model(folder);
  } else {
    return false;
  }
  return true;
}

// A run folder, or its checkpoints/.
bool describe_run(const fs::path& folder) {
  bool found = false;
  for (const char* part : {"data", "checkpoints/last", "last", "model"})
    found |= describe_folder(folder / part);
  return found;
}

}  // namespace

ExitCode inspect_command(const fs::path& path) {
  if (!fs::exists(path)) throw InputError("{}: there is no such file or folder", path.string());
  const bool is_folder = fs::is_directory(path);
  if (!is_folder && (path.extension() == ".h5" || path.extension() == ".hdf5")) {
    describe_shard(path);
  } else if (is_folder ? !describe_folder(path) && !describe_run(path)
                       : !describe_folder(fs::absolute(path).parent_path())) {
    throw InputError("{}: is not a shard, data folder, checkpoint, model or run folder",
                     path.string());
  }
  return kDone;
}

}  // namespace tarjuma
