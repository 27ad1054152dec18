#include "trainer/decode/translator.h"

#include <algorithm>
#include <cmath>

#include "trainer/decode/consensus.h"
#include "trainer/kernels/cpu/threads.h"

namespace tarjuma {
namespace {

constexpr int64_t kSparePieces = 10;

int32_t id_of(const std::string& language, const ModelOptions& model) {
  return static_cast<int32_t>(std::ranges::find(model.languages, language) -
                              model.languages.begin());
}

}  // namespace

Translator::Translator(const Searcher& searcher, const ModelOptions& model,
                       const Vocabulary& vocabulary, const Factoring& factoring,
                       const Direction& direction, SearchOptions options)
    : searcher_(searcher),
      source_{vocabulary, factoring, direction.from},
      target_{vocabulary, factoring, direction.to},
      options_(options),
      from_(id_of(direction.from, model)),
      to_(id_of(direction.to, model)),
      most_pieces_(model.positions - 2),
      learnt_(model.reads.at(direction.from)) {
  const double ratio =
      std::max(1.0, model.writes.at(direction.to).mean / std::max(learnt_.mean, 1.0));
  growth_ = 2 * ratio;
  options_.beam = std::max(options_.beam, options_.mbr);
  // A part's translation must fit in the positions too.
  const auto fitting = static_cast<int64_t>(static_cast<double>(most_pieces_) / ratio);
  learnt_.longest = std::max<int64_t>(std::min(learnt_.longest, fitting), 1);
}

Request Translator::request_for(const Pieces& pieces) const {
  const int64_t most =
      std::llround(growth_ * static_cast<double>(pieces.tokens.size())) + kSparePieces;
  return {.prompt = {Sentence::framed(pieces, from_, source_.vocabulary.end_of_sentence()), to_},
          .most_pieces = std::min(most, most_pieces_)};
}

std::vector<std::vector<Translation>> Translator::translate(std::span<const std::string> lines,
                                                            int64_t count, Key key,
                                                            int64_t first_line) const {
  if (options_.mbr == 0) return search(lines, count, key, first_line);
  std::vector results = search(lines, options_.mbr, key, first_line);
  cpu::for_each_task(std::ssize(results), [&](int64_t line) {
    std::vector<std::string> texts;
    for (const Translation& candidate : results[line]) texts.push_back(candidate.text);
    results[line] = {results[line][find_consensus(texts)]};
  });
  return results;
}

std::vector<std::vector<Translation>> Translator::search(std::span<const std::string> lines,
                                                         int64_t count, Key key,
                                                         int64_t first_line) const {
  std::vector<std::vector<Pieces>> parts(lines.size());
  cpu::for_each_task(std::ssize(lines),
                     [&](int64_t line) { parts[line] = source_.split(lines[line], learnt_); });
  std::vector<Request> requests;
  std::vector<size_t> starts{0};
  for (const std::vector<Pieces>& of_line : parts) {
    Random keys(key.with(first_line++));
    for (const Pieces& part : of_line) {
      for (int64_t sample = 0; sample < samples_for(count); ++sample)
        requests.emplace_back(request_for(part)).key = Key(keys.bits());
    }
    starts.push_back(requests.size());
  }
  const std::vector<Hypotheses> found = searcher_.search(requests, options_);
  std::vector<std::vector<Translation>> results(lines.size());
  cpu::for_each_task(std::ssize(lines), [&](int64_t line) {
    const size_t size = starts[line + 1] - starts[line];
    results[line] = join(std::span(requests).subspan(starts[line], size),
                         std::span(found).subspan(starts[line], size), count);
  });
  return results;
}

std::vector<Translation> Translator::join(std::span<const Request> requests,
                                          std::span<const Hypotheses> found, int64_t count) const {
  const int64_t samples = samples_for(count);
  std::vector<Translation> joined(found.empty() ? 1 : count);
  for (size_t part = 0; part < found.size(); part += samples) {
    if (samples == 1) joined.resize(std::min(joined.size(), found[part].size()));
    for (size_t n = 0; n < joined.size(); ++n) {
      const Hypothesis& hypothesis = samples == 1 ? found[part][n] : found[part + n][0];
      joined[n].text += (part == 0 ? "" : " ") +
                        target_.factoring.restore(target_.vocabulary.decode(hypothesis.pieces),
                                                  target_.language, options_.spacing);
      joined[n].log_probability += hypothesis.log_probability;
      joined[n].score +=
          hypothesis.score * static_cast<double>(samples) / static_cast<double>(found.size());
      joined[n].is_cut |= std::ssize(hypothesis.pieces) == requests[part].most_pieces;
    }
  }
  return joined;
}

bool Translator::can_score(const std::string& line, const std::string& translation) const {
  return std::max(std::ssize(source_.encode(line).tokens),
                  std::ssize(target_.encode(translation).tokens)) <= most_pieces_;
}

std::vector<Translation> Translator::score(std::span<const std::string> lines,
                                           std::span<const std::string> translations) const {
  std::vector<Request> requests;
  for (size_t i = 0; i < lines.size(); ++i) {
    requests.emplace_back(request_for(source_.encode(lines[i]))).given =
        target_.encode(translations[i]).tokens;
  }
  SearchOptions options = options_;
  options.beam = 1;
  std::vector<Translation> scored;
  for (const Hypotheses& found : searcher_.search(requests, options)) {
    scored.push_back({translations[scored.size()], found[0].log_probability, found[0].score});
  }
  return scored;
}

}  // namespace tarjuma
