#pragma once

#include <functional>
#include <span>
#include <vector>

#include "trainer/decode/beam.h"

namespace tarjuma {

// Which pieces a search may write.
struct Alphabet {
  static Alphabet of(const Vocabulary& vocabulary);

  std::vector<bool> is_allowed;
  Token end_of_sentence;
};

// Beam search, sampling and scoring, for any model. Requests are sorted by length and batched, and
// each leaves its batch as soon as it is done. None affects the result of another.
class Searcher {
 public:
  // The batches that run at one time have `batch_tokens` source tokens between all their rows.
  // `on_step` is called often, from any thread, and may throw to end the search.
  Searcher(
      const Decodable& model, const Alphabet& alphabet, at::Device place, int64_t batch_tokens,
      std::function<void()> on_step = [] {});

  // Each result has at least one hypothesis, of at least one piece unless it was given.
  std::vector<Hypotheses> search(std::span<const Request> requests, SearchOptions options) const;

 private:
  std::vector<std::span<Beam*>> make_batches(std::span<Beam*> beams, int64_t rows_each,
                                             int64_t parts) const;
  void search_batch(std::span<Beam* const> batch, const SearchOptions& options) const;

  const Decodable& model_;
  Token end_of_sentence_;
  Tensor bans_;        // Added to logits,
  Tensor first_bans_;  // and at the first step, where </s> is banned too.
  int64_t batch_tokens_;
  std::function<void()> on_step_;
};

}  // namespace tarjuma
