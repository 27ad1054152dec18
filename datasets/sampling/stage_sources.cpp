#include "datasets/sampling/stage_sources.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "support/error.h"

namespace tarjuma {
namespace {

class SourceFinder {
 public:
  SourceFinder(const PreparedData& data, const SamplingOptions& options)
      : data_(data),
        options_(options),
        length_(options.batch_sentences > 0
                    ? options.stream_length
                    : std::min(options.stream_length, options.batch_tokens)) {
    for (const Corpus& corpus : data.manifest.corpora) {
      if (corpus.role != Role::train) continue;
      training_languages_.insert_range(corpus.languages);
    }
  }

  void check_names() const {
    std::set<std::string> corpora;
    std::set<std::string> directions;
    for (const Corpus& corpus : data_.manifest.corpora) {
      if (corpus.role != Role::train) continue;
      corpora.insert(corpus.name);
      for (const std::string& to : corpus.languages) {
        for (const std::string& from : origins(corpus, to)) {
          directions.insert(fmt::format("{}-{}", from, to));
        }
      }
    }
    for (const auto& [name, weight] : options_.corpora) {
      if (corpora.contains(name)) continue;
      throw InputError("there is no training corpus named {}. There are: {}", name,
                       fmt::join(corpora, ", "));
    }
    for (const std::string& direction : options_.directions) {
      if (directions.contains(direction)) continue;
      throw InputError("no training corpus has the direction {}. There are: {}", direction,
                       fmt::join(directions, ", "));
    }
  }

  // Checkpoints hold a cursor for each source, so this order must stay.
  void add(const Corpus& corpus, std::vector<Source>& sources) const {
    const std::vector<std::string>& languages = corpus.languages;
    const bool is_natural = corpus.synthetic.empty();
    for (size_t side = 0; side < languages.size(); ++side) {
      if (languages[side] == corpus.synthetic) continue;
      if (is_natural && (has(Objective::mlm) || has(Objective::clm))) {
        sources.push_back(Source::stream(data_, corpus, side, length_));
      }
      if (is_natural && has(Objective::denoise)) {
        sources.push_back(Source::sentences(data_, corpus, side, languages[side], length_));
      }
      for (const std::string& from : origins(corpus, languages[side])) {
        if (!options_.has_direction(from, languages[side])) continue;
        if (!corpus.is_parallel()) {
          sources.push_back(Source::sentences(data_, corpus, side, from, length_));
        } else if (has(Objective::mt) || (has(Objective::backtranslate) && is_held_out(corpus))) {
          sources.push_back(Source::translations(data_, corpus, 1 - side));
        }
      }
    }
    if (has(Objective::tlm) && corpus.is_parallel() && is_natural &&
        (options_.has_direction(languages[0], languages[1]) ||
         options_.has_direction(languages[1], languages[0]))) {
      sources.push_back(Source::pairs(data_, corpus));
    }
  }

 private:
  static bool is_held_out(const Corpus& corpus) { return corpus.role != Role::train; }
  bool has(Objective objective) const { return options_.objectives.contains(objective); }

  // The languages from which the corpus can teach translation into one of its own.
  std::set<std::string> origins(const Corpus& corpus, const std::string& to) const {
    std::set<std::string> all(corpus.languages.begin(), corpus.languages.end());
    if (!corpus.is_parallel() && !is_held_out(corpus) && has(Objective::backtranslate)) {
      all = training_languages_;
    }
    all.erase(to);
    return all;
  }

  const PreparedData& data_;
  const SamplingOptions& options_;
  int64_t length_;
  std::set<std::string> training_languages_;
};

}  // namespace

std::vector<Source> find_sources(const PreparedData& data, Role role,
                                 const SamplingOptions& options) {
  const SourceFinder finder(data, options);
  finder.check_names();
  std::vector<Source> sources;
  for (const Corpus& corpus : data.manifest.corpora) {
    const bool is_chosen =
        role != Role::train || options.corpora.empty() || options.corpora.contains(corpus.name);
    if (corpus.role == role && is_chosen) finder.add(corpus, sources);
  }
  return sources;
}

}  // namespace tarjuma
