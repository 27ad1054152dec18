#pragma once

#include <optional>
#include <span>
#include <vector>

#include "trainer/decode/options.h"
#include "trainer/model/decoding.h"

namespace tarjuma {

struct Request {
  Prompt prompt;
  int64_t most_pieces;
  Key key{0};  // Decides what sampling draws.
  // If present, these pieces are scored, and nothing is searched for.
  std::optional<std::vector<Token>> given;
};

struct Hypothesis {
  std::vector<Token> pieces;
  double log_probability = 0;  // Once it has ended, with that of its </s>.
  double score = 0;            // With the penalties.
};
using Hypotheses = std::vector<Hypothesis>;  // Best first.

// The search for one request, on the host.
class Beam {
 public:
  struct Candidate {
    int32_t row;  // Among the live hypotheses.
    Token piece;
    double log_probability;  // Of this piece alone.
  };

  Beam(const Request& request, const SearchOptions& options, Token end_of_sentence);

  const Request& request() const { return *request_; }
  // Empty once the search is over.
  const Hypotheses& live() const { return live_; }
  // The piece that must come next, if there is no choice.
  std::optional<Token> forced_piece() const;

  // `coverage` has the log coverage of each live hypothesis. Returns the rows that live on.
  std::vector<int32_t> advance(std::vector<Candidate> candidates, std::span<const float> coverage);
  Hypotheses finish() &&;

 private:
  const Request* request_;
  SearchOptions options_;
  Token end_of_sentence_;
  Hypotheses live_{1};
  Hypotheses ended_;
};

}  // namespace tarjuma
