#include "trainer/loop/plan.h"

#include <algorithm>

#include "datasets/sampling/sampler.h"
#include "datasets/sampling/stage_sources.h"
#include "support/error.h"
#include "trainer/loop/synthesis.h"
#include "trainer/model/model_folder.h"

namespace tarjuma {
namespace {

void add_factors(const Factoring& factoring, const std::string& language, FactorSizes& sizes) {
  if (factoring.method_for(language) != FactorMethod::embeddings) return;
  sizes.stems = factoring.size_of(Factor::stem);
  sizes.tags = factoring.size_of(Factor::tag);
  sizes.languages.push_back(language);
}

// The data's languages come first, since batches hold their places in that list.
ModelOptions first_model(const Job& job) {
  ModelOptions model = job.options.model;
  model.decoder_layers = 0;
  model.vocabulary_size = job.data.vocabulary.size();
  model.languages = job.data.languages;
  model.factors = {};
  for (const std::string& language : model.languages)
    add_factors(job.data.factoring, language, model.factors);
  if (job.options.start_from.empty()) return model;
  const ModelSettings start = check_model(job.options.start_from);
  if (start.vocabulary_hash != job.data.vocabulary.hash()) {
    throw InputError("{} has another vocabulary than the data in {}. Prepare the text with its {}",
                     job.options.start_from.string(), job.data.folder.string(), kVocabularyFile);
  }
  if (start.factors_hash != job.data.manifest.factors_hash) {
    throw InputError(
        "{} has other factors than the data in {}. Give the text in [[corpus]], to have it "
        "prepared for this model",
        job.options.start_from.string(), job.data.folder.string());
  }
  for (const std::string& language : start.model.languages) {
    if (std::ranges::contains(model.languages, language)) continue;
    model.languages.push_back(language);
    add_factors(job.data.factoring, language, model.factors);
  }
  model.decoder_layers = start.model.decoder_layers;
  model.reads = start.model.reads;
  model.writes = start.model.writes;
  return model;
}

// A corpus of single words beside one of sentences must not make sentences seem long.
void note_lengths(Lengths& lengths, const Source& source, const std::string& language) {
  lengths.mean = std::max(lengths.mean, source.mean_pieces(language));
  lengths.longest = std::max(lengths.longest, source.positions() - 2);
}

// `model` is the one that the stage starts from.
void check_synthesis(const Job& job, const StageOptions& stage, const ModelOptions& model) {
  if (!job.data.manifest.factors_hash.empty())
    throw InputError("synthetic_lines does not work with factors. Use the objective backtranslate");
  if (!stage.sampling.objectives.contains(Objective::mt))
    throw InputError("synthetic_lines needs the objective mt");
  const std::vector<SynthesisTask> tasks = synthesis_tasks(job.data, stage);
  if (tasks.empty())
    throw InputError(
        "synthetic_lines needs monolingual text in a language that the stage translates into");
  for (const auto& [corpus, into, lines] : tasks) {
    if (model.translates(corpus->languages[0], into)) continue;
    throw InputError("synthetic_lines needs a stage before it that learns {}-{}",
                     corpus->languages[0], into);
  }
}

void check_positions(const Source& source, const ModelOptions& model) {
  if (source.positions() <= model.positions) return;
  throw InputError(
      "corpus {} gives sequences of {} positions, and the model has {}. Raise "
      "model.positions, or lower stream_length or prepare.max_length",
      source.corpus().name, source.positions(), model.positions);
}

// Denoising both languages must not make a model of one direction claim the other.
void note_direction(const Source& source, const SamplingOptions& sampling, ModelOptions& model) {
  bool reads = !source.serves(Objective::denoise);
  bool writes = reads;
  for (const std::string& other : model.languages) {
    reads = reads || sampling.has_direction(source.from(), other);
    writes = writes || sampling.has_direction(other, source.to());
  }
  if (reads) note_lengths(model.reads[source.from()], source, source.from());
  if (writes) note_lengths(model.writes[source.to()], source, source.to());
}

// Makes `model` what the stage trains. Returns the stage's longest sequence.
int64_t plan_stage(const Job& job, const StageOptions& stage, ModelOptions& model) {
  if (stage.synthetic_lines > 0) check_synthesis(job, stage, model);
  int64_t longest = 0;
  const Sampler sampler(job.data, stage.sampling, Key(0));
  for (const Source& source : sampler.sources()) {
    check_positions(source, model);
    longest = std::max(longest, source.longest_sequence());
    if (source.serves(Objective::mlm) || source.serves(Objective::tlm)) continue;
    model.decoder_layers = job.options.model.decoder_layers;
    note_direction(source, stage.sampling, model);
  }
  for (const Source& source : find_sources(job.data, Role::valid, stage.sampling))
    longest = std::max(longest, std::min(source.longest_sequence(), 2 * model.positions));
  return longest;
}

}  // namespace

Plan::Plan(const Job& job) {
  ModelOptions model = first_model(job);
  for (const StageOptions& stage : job.options.stages) {
    try {
      longest_sequence = std::max(longest_sequence, plan_stage(job, stage, model));
    } catch (const InputError& error) {
      throw InputError("stage {}: {}", stage.name, error.what());
    }
    models.push_back(model);
  }
}

}  // namespace tarjuma
