#include "trainer/loop/synthesis.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "datasets/shards/indexing.h"
#include "datasets/shards/shard_cache.h"
#include "support/activity.h"
#include "support/arithmetic.h"
#include "support/checksum.h"
#include "support/files.h"
#include "support/progress.h"
#include "support/stop.h"
#include "trainer/loop/shared_translation.h"
#include "trainer/model/model_folder.h"
#include "trainer/model/network.h"

namespace tarjuma {
namespace {

fs::path folder_of(const Job& job, const StageOptions& stage) {
  return fs::absolute(job.folder / kSyntheticFolder / stage.name);
}

// A task's lines are cut into shards, which are what ranks share and what a stop keeps.
int64_t count_shards(const SynthesisTask& task) {
  constexpr int64_t kLinesInAShard = 2048;
  constexpr int64_t kMostShards = 1024;
  return std::min(divide_up(task.lines, kLinesInAShard), kMostShards);
}

fs::path shard_file(const SynthesisTask& task, int64_t number) {
  return fs::path(fmt::format("{}.{}", task.corpus->name, task.into)) /
         fmt::format("{:06}.h5", number);
}

std::vector<std::string> languages_of(const SynthesisTask& task) {
  const auto [first, second] = std::minmax(task.into, task.corpus->languages[0]);
  return {first, second};
}

class Synthesiser {
 public:
  Synthesiser(const Job& job, const fs::path& weights, int64_t micro_batch_tokens)
      : job_(job),
        network_(weights, check_model(weights).model, job.device.traits),
        cache_(job.data),
        micro_batch_tokens_(micro_batch_tokens) {}

  void write_shard(const SynthesisTask& task, int64_t number, const fs::path& path) {
    const Vocabulary& vocabulary = job_.data.vocabulary;
    const Direction direction{task.corpus->languages[0], task.into};
    const std::vector<std::string> originals = read_sentences(task, number);
    const std::vector<Translation> translations = translate_alone(
        job_, network_.model, direction, originals, {.beam = 1}, micro_batch_tokens_);
    const size_t own_side = direction.from < direction.to ? 0 : 1;
    const int64_t longest = network_.model.options().writes.at(task.into).longest;
    std::vector<Sentences> sides(2);
    for (size_t i = 0; i < originals.size(); ++i) {
      std::array pair{vocabulary.encode(originals[i]), vocabulary.encode(translations[i].text)};
      if (translations[i].is_cut || std::max(std::ssize(pair[0]), std::ssize(pair[1])) > longest)
        continue;
      for (size_t side = 0; side < 2; ++side) {
        std::ranges::copy(pair.at(side ^ own_side), std::back_inserter(sides[side].tokens));
        sides[side].tokens.push_back(vocabulary.end_of_sentence());
        sides[side].offsets.push_back(static_cast<int32_t>(sides[side].tokens.size()));
      }
    }
    const fs::path draft = path.parent_path() / ('.' + path.filename().string());
    fs::create_directories(path.parent_path());
    {
      ShardWriter writer(draft, languages_of(task), vocabulary);
      writer.append(sides);
      writer.flush();
    }
    write_file(path, read_file(draft));
    fs::remove(draft);
  }

 private:
  // Lines that are spread evenly over the corpus. A paragraph gives several sentences.
  std::vector<std::string> read_sentences(const SynthesisTask& task, int64_t number) {
    const Corpus& corpus = *task.corpus;
    const PreparedData& data = job_.data;
    const LineEncoder encoder{data.vocabulary, data.factoring, corpus.languages[0]};
    const Lengths learnt = network_.model.options().reads.at(encoder.language);
    const RankShare share{static_cast<int>(number), static_cast<int>(count_shards(task))};
    const double stride = static_cast<double>(corpus.sentences()) / static_cast<double>(task.lines);
    std::vector<std::string> sentences;
    auto shard = corpus.shards.begin();
    int64_t before = 0;
    for (int64_t i = share.begin(task.lines); i < share.end(task.lines); ++i) {
      const auto line = static_cast<int64_t>(static_cast<double>(i) * stride);
      for (; line >= before + shard->sentences; ++shard) before += shard->sentences;
      const auto [begin, end] = cache_.sentence_range(*shard, 0, line - before);
      const Pieces pieces = cache_.read(*shard, 0, encoder.language, begin, end);
      for (const Pieces& part : encoder.split(data.vocabulary.decode(pieces.tokens), learnt))
        sentences.push_back(data.vocabulary.decode(part.tokens));
    }
    return sentences;
  }

  const Job& job_;
  Network network_;
  ShardCache cache_;
  int64_t micro_batch_tokens_;
};

Manifest list_shards(const Job& job, std::span<const SynthesisTask> tasks, const fs::path& folder) {
  Manifest manifest{.vocabulary_hash = job.data.vocabulary.hash()};
  for (const SynthesisTask& task : tasks) {
    Corpus corpus{.name = task.corpus->name,
                  .languages = languages_of(task),
                  .weight = task.corpus->weight,
                  .synthetic = task.into};
    for (int64_t number = 0; number < count_shards(task); ++number) {
      const Shard shard = scan_shard(folder, shard_file(task, number), job.data.vocabulary).shard;
      if (shard.sentences > 0) corpus.shards.push_back(shard);
    }
    spdlog::info("  {}, from {} lines", corpus.summary(), task.lines);
    if (!corpus.shards.empty()) manifest.corpora.push_back(std::move(corpus));
  }
  return manifest;
}

// Shards from other weights or settings are of no use.
void clear_if_stale(const fs::path& folder, std::span<const SynthesisTask> tasks,
                    const fs::path& weights) {
  std::string origin = check_model(weights).weights_checksum + '\n';
  for (const auto& [corpus, into, lines] : tasks)
    origin += fmt::format("{} {} {}\n", corpus->name, into, lines);
  const fs::path file = folder / "origin.txt";
  if (fs::exists(file) && read_file(file) == origin) return;
  write_folder(folder, [&](const fs::path& draft) { write_file(draft / file.filename(), origin); });
}

}  // namespace

std::vector<SynthesisTask> synthesis_tasks(const PreparedData& data, const StageOptions& stage) {
  const SamplingOptions& sampling = stage.sampling;
  std::vector<const Corpus*> chosen;
  std::map<std::string, double> sizes;
  for (const Corpus& corpus : data.manifest.corpora) {
    if (corpus.role != Role::train || corpus.is_parallel()) continue;
    if (!sampling.corpora.empty() && !sampling.corpora.contains(corpus.name)) continue;
    chosen.push_back(&corpus);
    sizes[corpus.languages[0]] += static_cast<double>(corpus.sentences());
  }
  std::vector<SynthesisTask> tasks;
  for (const Corpus* corpus : chosen) {
    const std::string& own = corpus->languages[0];
    const double part = std::min(1.0, static_cast<double>(stage.synthetic_lines) / sizes[own]);
    for (const std::string& into : data.languages) {
      if (into == own || !sampling.has_direction(into, own)) continue;
      tasks.push_back(
          {corpus, into,
           std::max<int64_t>(std::llround(part * static_cast<double>(corpus->sentences())), 1)});
    }
  }
  return tasks;
}

void synthesise(const Job& job, const StageOptions& stage, const fs::path& weights,
                int64_t micro_batch_tokens) {
  enter_phase("back-translating for " + stage.name);
  Communicator& ranks = job.communicator;
  const fs::path folder = folder_of(job, stage);
  const std::vector<SynthesisTask> tasks = synthesis_tasks(job.data, stage);
  const Stopwatch stopwatch;
  together(ranks, [&] {
    if (ranks.is_first()) clear_if_stale(folder, tasks, weights);
  });
  together(ranks, [&] {
    Synthesiser synthesiser(job, weights, micro_batch_tokens);
    int64_t turn = 0;
    for (const SynthesisTask& task : tasks) {
      for (int64_t number = 0; number < count_shards(task); ++number) {
        const fs::path path = folder / shard_file(task, number);
        if (turn++ % ranks.size() != ranks.rank() || fs::exists(path)) continue;
        show_progress(stage.name,
                      static_cast<double>(number) / static_cast<double>(count_shards(task)),
                      fmt::format("translating {} into {}", task.corpus->name, task.into));
        synthesiser.write_shard(task, number, path);
      }
    }
  });
  end_progress();
  spdlog::info("{}: back-translated in {}", stage.name, format_duration(stopwatch.seconds()));
  together(ranks, [&] {
    if (ranks.is_first()) list_shards(job, tasks, folder).write(folder);
  });
}

PreparedData with_synthetic_corpora(const Job& job, int64_t stage) {
  PreparedData data = job.data;
  while (stage >= 0 && job.options.stages[stage].synthetic_lines == 0) --stage;
  if (stage < 0) return data;
  const fs::path folder = folder_of(job, job.options.stages[stage]);
  for (Corpus& corpus : Manifest::read(folder).corpora) {
    for (Shard& shard : corpus.shards) shard.file = folder / shard.file;
    data.manifest.corpora.push_back(std::move(corpus));
  }
  if (job.communicator.is_first()) data.verify_shards_newer_than_manifest();
  return data;
}

}  // namespace tarjuma
