#pragma once

#include <span>
#include <string>
#include <vector>

#include "trainer/decode/search.h"
#include "trainer/decode/splitting.h"

namespace tarjuma {

struct Direction {
  std::string from;
  std::string to;

  std::string name() const { return from + "-" + to; }
};

struct Translation {
  std::string text;
  double log_probability = 0;
  double score = 0;     // With the penalties. Of a line that was split, the mean over its parts.
  bool is_cut = false;  // The model had not ended it at the limit of length.
};

// Turns lines of text into lines of text, in a direction that the model has learnt.
class Translator {
 public:
  Translator(const Searcher& searcher, const ModelOptions& model, const Vocabulary& vocabulary,
             const Factoring& factoring, const Direction& direction, SearchOptions options);

  // For each line, `count` samples, or up to that many of the best translations. With MBR, one.
  // Line i is sampled under `key` with `first_line + i`.
  std::vector<std::vector<Translation>> translate(std::span<const std::string> lines,
                                                  int64_t count = 1, Key key = Key(0),
                                                  int64_t first_line = 0) const;

  // False if either side has more pieces than the model has positions for.
  bool can_score(const std::string& line, const std::string& translation) const;
  std::vector<Translation> score(std::span<const std::string> lines,
                                 std::span<const std::string> translations) const;

 private:
  std::vector<std::vector<Translation>> search(std::span<const std::string> lines, int64_t count,
                                               Key key, int64_t first_line) const;
  // Of one line. Its nth translation joins the nth of each of its parts.
  std::vector<Translation> join(std::span<const Request> requests,
                                std::span<const Hypotheses> found, int64_t count) const;
  int64_t samples_for(int64_t count) const { return options_.temperature > 0 ? count : 1; }
  Request request_for(const Pieces& pieces) const;

  const Searcher& searcher_;
  LineEncoder source_;
  LineEncoder target_;
  SearchOptions options_;
  int32_t from_;
  int32_t to_;
  int64_t most_pieces_;  // That the positions allow, on either side.
  double growth_;        // How many times longer than its source a translation may be.
  Lengths learnt_;
};

}  // namespace tarjuma
