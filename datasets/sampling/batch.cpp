#include "datasets/sampling/batch.h"

#include <algorithm>
#include <numeric>

#include "support/arithmetic.h"

namespace tarjuma {

namespace {

// Ends a sequence whose tokens have been added.
void close_sequence(PackedRows& rows, Key key) {
  for (uint64_t i = 0; rows.dropout_keys.size() < rows.tokens.size(); ++i) {
    rows.dropout_keys.push_back(static_cast<int32_t>(key.with(i).bits()));
  }
  rows.factors.resize(rows.tokens.size());
  rows.offsets.push_back(static_cast<int32_t>(rows.tokens.size()));
}

}  // namespace

Sentence Sentence::framed(std::span<const Token> pieces, int32_t language, Token end_of_sentence) {
  Sentence sentence{std::vector(pieces.size() + 2, end_of_sentence), language};
  std::ranges::copy(pieces, sentence.tokens.begin() + 1);
  return sentence;
}

Sentence Sentence::framed(const Pieces& pieces, int32_t language, Token end_of_sentence) {
  Sentence sentence = framed(std::span(pieces.tokens), language, end_of_sentence);
  if (pieces.factors.empty()) return sentence;
  sentence.factors.resize(sentence.tokens.size());
  std::ranges::copy(pieces.factors, sentence.factors.begin() + 1);
  return sentence;
}

Sequence Sequence::translation(Sentence source, const Sentence& target) {
  std::vector<int32_t> places(target.tokens.size() - 1);
  std::ranges::iota(places, 0);
  return {.tokens = {target.tokens.begin(), target.tokens.end() - 1},
          .positions = places,
          .languages = std::vector(places.size(), target.language),
          .predicted = places,
          .targets = {target.tokens.begin() + 1, target.tokens.end()},
          .source = std::move(source),
          .factors = target.factors};
}

void PackedRows::append(const Sentence& sentence, Key key) {
  tokens.append_range(sentence.tokens);
  factors.append_range(sentence.factors);
  for (int32_t i = 0; i < std::ssize(sentence.tokens); ++i) positions.push_back(i);
  languages.resize(tokens.size(), sentence.language);
  close_sequence(*this, key);
}

void Batch::append(const Sequence& sequence) {
  for (const int32_t index : sequence.predicted) predicted.push_back(offsets.back() + index);
  predicted_offsets.push_back(static_cast<int32_t>(predicted.size()));
  tokens.append_range(sequence.tokens);
  positions.append_range(sequence.positions);
  languages.append_range(sequence.languages);
  targets.append_range(sequence.targets);
  factors.append_range(sequence.factors);
  close_sequence(*this, sequence.key);
  if (!sequence.source.tokens.empty()) source.append(sequence.source, sequence.key.with("source"));
}

int64_t Batch::longest() const {
  int32_t most = 0;
  for (const auto* starts : {&offsets, &predicted_offsets, &source.offsets}) {
    for (size_t i = 1; i < starts->size(); ++i) {
      most = std::max(most, (*starts)[i] - (*starts)[i - 1]);
    }
  }
  return most;
}

std::vector<Batch> pack(std::span<const Sequence> sequences, int64_t most_tokens) {
  int64_t remaining = 0;
  for (const Sequence& sequence : sequences) remaining += sequence.size();
  std::vector<Batch> batches;
  int64_t even_share = 0;
  for (const Sequence& sequence : sequences) {
    const int64_t length = sequence.size();
    if (batches.empty() || batches.back().size() >= even_share ||
        batches.back().size() + length > most_tokens) {
      const int64_t needed = std::max<int64_t>(1, divide_up(remaining, most_tokens));
      even_share = divide_up(remaining, needed);
      batches.emplace_back();
    }
    batches.back().append(sequence);
    remaining -= length;
  }
  return batches;
}

}  // namespace tarjuma
