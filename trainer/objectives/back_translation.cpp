#include "trainer/objectives/back_translation.h"

#include <algorithm>

namespace tarjuma {

void back_translate(const Searcher& searcher, int64_t positions, std::span<Sequence> sequences) {
  std::vector<Request> requests;
  for (const Sequence& sequence : sequences) {
    const Sentence original{sequence.source.tokens, sequence.languages[0], sequence.factors};
    const int64_t most_tokens = std::ssize(original.tokens) * 13 / 10 + 5;  // As in XLM.
    requests.push_back({.prompt = {original, sequence.source.language},
                        .most_pieces = std::min(most_tokens, positions) - 2});
  }
  const std::vector<Hypotheses> found = searcher.search(requests, {.beam = 1});
  for (size_t i = 0; i < sequences.size(); ++i) {
    Sentence& source = sequences[i].source;
    source = Sentence::framed(found[i][0].pieces, source.language, source.tokens[0]);
  }
}

}  // namespace tarjuma
