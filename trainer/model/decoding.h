#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "datasets/sampling/batch.h"
#include "trainer/kernels/types.h"

// All that a search needs of a model, whatever its type.
namespace tarjuma {

struct Prompt {
  Sentence source;
  int32_t language;  // To write in.
};

// A model part of the way through a batch of prompts. A row is one hypothesis.
class Decoding {
 public:
  virtual ~Decoding() = default;

  // Row i adds tokens[i] to row parents[i] of the step before, or at first to that prompt.
  // Returns the float32 logits of each row's next piece.
  virtual Tensor step(std::span<const int32_t> parents, std::span<const Token> tokens) = 0;
  // For each row, the attention that each source token has had so far, if that was asked for.
  virtual Tensor coverage() const = 0;
};

class Decodable {
 public:
  virtual ~Decodable() = default;
  virtual std::unique_ptr<Decoding> start(std::span<const Prompt> prompts,
                                          bool tracks_coverage) const = 0;
};

}  // namespace tarjuma
