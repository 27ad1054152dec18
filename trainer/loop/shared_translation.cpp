#include "trainer/loop/shared_translation.h"

#include "datasets/text/text_lines.h"
#include "support/activity.h"
#include "support/stop.h"
#include "trainer/loop/memory.h"

namespace tarjuma {

std::vector<Translation> translate_alone(const Job& job, const Model& model,
                                         const Direction& direction,
                                         std::span<const std::string> lines,
                                         const SearchOptions& options, int64_t micro_batch_tokens) {
  const Searcher searcher(model, Alphabet::of(job.data.vocabulary), job.device.traits.place,
                          decoding_tokens(micro_batch_tokens), [] {
                            beat();
                            stop_if_requested();
                          });
  const Translator translator(searcher, model.options(), job.data.vocabulary, job.data.factoring,
                              direction, options);
  std::vector<Translation> best;
  for (auto& found : translator.translate(lines)) best.push_back(std::move(found[0]));
  return best;
}

std::vector<std::string> translate_together(const Job& job, const Model& model,
                                            const Direction& direction,
                                            std::span<const std::string> lines,
                                            const SearchOptions& options,
                                            int64_t micro_batch_tokens) {
  const auto ranks = static_cast<size_t>(job.communicator.size());
  std::vector<std::string> share;
  for (size_t i = job.communicator.rank(); i < lines.size(); i += ranks) share.push_back(lines[i]);
  together(job.communicator, [&] {
    const std::vector found =
        translate_alone(job, model, direction, share, options, micro_batch_tokens);
    for (size_t i = 0; i < share.size(); ++i) share[i] = found[i].text;
  });
  std::vector<std::vector<std::string>> shares;
  for (const std::string& text : job.communicator.gather(join_lines(share)))
    shares.push_back(split_lines(text));
  std::vector<std::string> translations;
  for (size_t i = 0; i < lines.size(); ++i)
    translations.push_back(std::move(shares[i % ranks].at(i / ranks)));
  return translations;
}

}  // namespace tarjuma
