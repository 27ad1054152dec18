#pragma once

#include <ATen/core/Tensor.h>

#include <cmath>
#include <cstdint>

#include "trainer/kernels/adam_rates.h"
#include "trainer/kernels/score.h"

namespace tarjuma {

using at::Tensor;

// Views into the flat buffers. Backward kernels add to `gradient` directly, so that a micro-batch
// makes no copy of it.
struct Parameter {
  Tensor value;
  Tensor gradient;
  Tensor operand;  // What products read: the value, in the precision of activations.
  Tensor packed;   // Empty, unless the matrix is final: then `factor`, from `prepare_factor`.

  bool is_packed() const { return packed.defined() && packed.numel() > 0; }
  // What the forward pass multiplies by.
  Tensor factor() const { return is_packed() ? packed : operand.t(); }
};

// How a prepared factor holds its values. Only the CPU has int8.
enum class Packing : uint8_t { exact, int8 };

// Of a linear layer, whose weight is [out, in], or of a layer norm.
struct Affine {
  Parameter weight;
  Parameter bias;
};

struct Lookup {
  Parameter table;
  Tensor ids;  // int32, one for each row.
  float scale = 1;
};

// A mask is a hash of the row's key, the site and the column (see dropout_hash.h). It is never
// stored, and it does not depend on the batch, thread or rank that the row is in.
struct Dropout {
  float rate = 0;
  uint32_t site = 0;  // Tells apart the places in a model where dropout is applied.
  Tensor keys;        // int32, one for each row.
};

// Which queries see which keys: those of the same sequence. On a GPU, there may be rows of padding
// after the last.
struct AttentionLayout {
  Tensor query_offsets;  // int32: where each sequence starts, and then the number of rows.
  Tensor key_offsets;
  int64_t heads = 1;
  bool causal = false;  // A sequence's query i sees only its keys 0 to i.
};

struct Targets {
  Tensor ids;  // int32, one for each row.
  // The part of each target that is spread over all pieces. It changes the gradient, and the loss
  // that is reported stays that of the target alone.
  float smoothing = 0;
};

// In decoding, a row has one query. Its keys are the rows `first` to `first + count` of the cache,
// or, if there is an `index`, the rows that it lists there. All are int32.
struct StepLayout {
  Tensor first;
  Tensor count;
  Tensor index;
  int64_t longest;  // At least any count.
  int64_t heads = 1;
  // If defined, [rows, most keys]: gets the mean of the heads' probabilities added.
  Tensor coverage;
  bool is_scaled = true;  // Scores are divided by the root of a head's size.
};

// Some rows of an LSTM layer, at one step.
struct LstmCell {
  Tensor gates;  // [rows, 4 width]: input, forget, candidate and output.
  Tensor bias;
  Tensor cell_before;
  Tensor cell;
  Tensor hidden;
};

// The likeliest pieces of each row, best first.
struct Choices {
  Tensor pieces;  // int64
  Tensor log_probabilities;
  Tensor log_sums;  // For each row, what turns a logit into a log probability.
};

struct OptimiserStep {
  Tensor weights;
  Tensor gradients;  // Summed over predictions. They are zero afterwards.
  Tensor first_moments;
  Tensor second_moments;
  Tensor predictions;  // One value, on the device, by which the gradients are divided.
  int64_t step = 1;
  double learning_rate = 0;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;  // Decoupled.
  double clip = 0;          // The largest norm of the divided gradients. Zero for no limit.

  AdamRates adam_rates() const {
    const auto count = static_cast<double>(step);
    return {.first = static_cast<float>(1 - beta1),
            .second = static_cast<float>(1 - beta2),
            .step_size = static_cast<float>(learning_rate / (1 - std::pow(beta1, count))),
            .correction = static_cast<float>(1 / std::sqrt(1 - std::pow(beta2, count))),
            .epsilon = static_cast<float>(epsilon),
            .shrink = static_cast<float>(1 - learning_rate * weight_decay)};
  }
};

}  // namespace tarjuma
