#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "trainer/loop/job.h"

// Back-translation in rounds. A stage with synthetic_lines begins a round, and it and the stages
// after it train on that round's pairs.
namespace tarjuma {

constexpr std::string_view kSyntheticFolder = "synthetic";

// Monolingual text, and the language that it is to be translated into.
struct SynthesisTask {
  const Corpus* corpus;
  std::string into;
  int64_t lines;
};
// Each language's lines are shared by its corpora by size.
std::vector<SynthesisTask> synthesis_tasks(const PreparedData& data, const StageOptions& stage);

// All ranks share the work of translating with the model in `weights`, into shards. What an
// earlier start has done is kept. Throws Stopped, on all ranks, if a stop is requested.
void synthesise(const Job& job, const StageOptions& stage, const std::filesystem::path& weights,
                int64_t micro_batch_tokens);

// The job's data with the corpora of the latest round up to this stage, if there is one. They have
// the names of those that they were made from.
PreparedData with_synthetic_corpora(const Job& job, int64_t stage);

}  // namespace tarjuma
