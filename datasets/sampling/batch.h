#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "datasets/vocabulary/vocabulary.h"
#include "support/random.h"

namespace tarjuma {

// A sentence between two </s>, and its language.
struct Sentence {
  std::vector<Token> tokens;
  int32_t language = 0;
  std::vector<int32_t> factors;  // None, or one for each token.

  static Sentence framed(std::span<const Token> pieces, int32_t language, Token end_of_sentence);
  static Sentence framed(const Pieces& pieces, int32_t language, Token end_of_sentence);
  std::span<const Token> pieces() const { return std::span(tokens).subspan(1, tokens.size() - 2); }
};

// One example, as the model reads it.
struct Sequence {
  std::vector<Token> tokens;
  std::vector<int32_t> positions;
  std::vector<int32_t> languages;
  std::vector<int32_t> predicted;  // Indices into `tokens`, rising.
  std::vector<Token> targets;      // One for each of `predicted`.
  Key key{0};                      // Decides its dropout.
  Sentence source;                 // In translation, where the rest is the decoder's.
  std::vector<int32_t> factors;    // The target's, if it has any.

  static Sequence translation(Sentence source, const Sentence& target);
  int64_t size() const { return std::ssize(tokens) + std::ssize(source.tokens); }
};

// Sequences end to end, with no padding. A row is one token.
struct PackedRows {
  std::vector<Token> tokens;
  std::vector<int32_t> positions;
  std::vector<int32_t> languages;
  std::vector<int32_t> dropout_keys;  // One for each row: its masks go wherever it is computed.
  std::vector<int32_t> offsets{0};    // Where each sequence starts, and then the number of rows.
  std::vector<int32_t> factors;       // One for each row.

  void append(const Sentence& sentence, Key key);
};

struct Batch : PackedRows {
  std::vector<int32_t> predicted;  // Rows, rising.
  std::vector<int32_t> predicted_offsets{0};
  std::vector<Token> targets;
  PackedRows source;  // In translation, where every other row is predicted.

  void append(const Sequence& sequence);
  int64_t size() const { return std::ssize(tokens) + std::ssize(source.tokens); }
  // The most rows, on either side, or predictions of any sequence.
  int64_t longest() const;
};

// Batches of similar size, with at most `most_tokens` in each unless a single sequence has more.
std::vector<Batch> pack(std::span<const Sequence> sequences, int64_t most_tokens);

}  // namespace tarjuma
