#pragma once

#include <vector>

#include "trainer/kernels/recurrent/steps.h"

// Differentiable LSTM layers, in float32. Only what depends on the step before is computed step by
// step. All else, and every weight's gradient, is one large product.
namespace tarjuma::kernels {

// Weights are [4 width, in].
struct LstmLayer {
  Parameter input, recurrent, bias;
};

// Each layer's hidden state and cell in turn, with a row for each sequence.
using LstmStates = std::vector<Tensor>;

struct LstmOutput {
  Tensor rows;
  LstmStates last;
};
// Over packed rows, from states of zero.
LstmOutput lstm(const Tensor& x, const LstmLayer& layer, const Steps& steps);

struct DecoderWeights {
  Parameter embedded;  // Into the first layer, whose `input` is for the feed.
  std::vector<LstmLayer> layers;
  Parameter combine;  // The top layer's part of the attentional vector.
};

// What each sequence attends to. The values are the source's part of the attentional vector.
struct Attended {
  Tensor keys_values;
  Tensor first, count;  // int32: each sequence's rows there.
  int64_t longest;
};

// Layers with Luong's attention, whose attentional vector is fed to the next step. An object is
// good for as long as the weights stay as they are.
class FeedingDecoder {
 public:
  explicit FeedingDecoder(DecoderWeights weights);

  // The attentional vectors of packed rows. Layer i's output has the dropout site `site + i`.
  Tensor run(const Tensor& embedded, const Attended& attended, const LstmStates& first,
             const Steps& steps, const Dropout& dropout) const;

  // One row for each sequence, with no gradient. The states move on, and the feed is the last of
  // them. The attention is added to `coverage`, if that is defined.
  void step(const Tensor& embedded, const Attended& attended, LstmStates& states,
            const Tensor& coverage) const;

 private:
  class Run;
  // The weights of the step's products, prepared for one direction.
  struct Factors {
    Factors(const DecoderWeights& weights, bool forward);

    std::vector<Tensor> inputs, recurrents;
    Tensor combine;
  };

  DecoderWeights weights_;
  Factors forward_;
};

}  // namespace tarjuma::kernels
