#include "datasets/sampling/batch.h"

#include <algorithm>

#include "support/arithmetic.h"

namespace tarjuma {

void Batch::append(const Sequence& sequence) {
  const auto extend = [](auto& all, const auto& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  for (const int32_t index : sequence.predicted) predicted.push_back(offsets.back() + index);
  for (size_t i = 0; i < sequence.tokens.size(); ++i) {
    dropout_keys.push_back(static_cast<int32_t>(sequence.key.with(i).bits()));
  }
  extend(tokens, sequence.tokens);
  extend(positions, sequence.positions);
  extend(languages, sequence.languages);
  extend(targets, sequence.targets);
  offsets.push_back(static_cast<int32_t>(tokens.size()));
  predicted_offsets.push_back(static_cast<int32_t>(predicted.size()));
}

int64_t Batch::longest() const {
  int32_t most = 0;
  for (size_t i = 1; i < offsets.size(); ++i) {
    most = std::max(
        {most, offsets[i] - offsets[i - 1], predicted_offsets[i] - predicted_offsets[i - 1]});
  }
  return most;
}

std::vector<Batch> pack(std::span<const Sequence> sequences, int64_t most_tokens) {
  int64_t remaining = 0;
  for (const Sequence& sequence : sequences) remaining += std::ssize(sequence.tokens);
  std::vector<Batch> batches;
  int64_t even_share = 0;
  for (const Sequence& sequence : sequences) {
    const int64_t length = std::ssize(sequence.tokens);
    if (batches.empty() || batches.back().offsets.back() >= even_share ||
        batches.back().offsets.back() + length > most_tokens) {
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
