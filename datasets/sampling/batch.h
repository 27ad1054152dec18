#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "datasets/vocabulary/vocabulary.h"
#include "support/random.h"

namespace tarjuma {

// One example, as the model reads it.
struct Sequence {
  std::vector<Token> tokens;
  std::vector<int32_t> positions;
  std::vector<int32_t> languages;
  std::vector<int32_t> predicted;  // Indices into `tokens`, rising.
  std::vector<Token> targets;      // One for each of `predicted`.
  Key key{0};                      // Decides its dropout.
};

// Sequences end to end, with no padding. A row is one token.
struct Batch {
  std::vector<Token> tokens;
  std::vector<int32_t> positions;
  std::vector<int32_t> languages;
  std::vector<int32_t> dropout_keys;  // One for each row: its masks go wherever it is computed.
  std::vector<int32_t> offsets{0};    // Where each sequence starts, and then the number of rows.
  std::vector<int32_t> predicted;     // Rows, rising.
  std::vector<int32_t> predicted_offsets{0};
  std::vector<Token> targets;

  void append(const Sequence& sequence);
  // The most rows, or predictions, of any sequence.
  int64_t longest() const;
};

// Batches of similar size, with at most `most_tokens` in each unless a single sequence has more.
std::vector<Batch> pack(std::span<const Sequence> sequences, int64_t most_tokens);

}  // namespace tarjuma
