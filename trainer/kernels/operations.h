#pragma once

#include <cstdint>
#include <vector>

#include "trainer/kernels/backend.h"

// The differentiable operations that models are written in. Activations are [rows, width].
namespace tarjuma::kernels {

// The sum of one scaled row from each table.
Tensor embed(const std::vector<Lookup>& lookups);

// A linear layer with no bias.
Tensor project(const Tensor& x, const Parameter& weight);
Tensor linear(const Tensor& x, const Affine& layer);
Tensor linear_gelu(const Tensor& x, const Affine& layer);

Tensor dropout(const Tensor& x, const Dropout& dropout);

// LayerNorm(dropout(x) + residual). The residual may be undefined.
Tensor add_norm(const Tensor& x, const Tensor& residual, const Dropout& dropout, const Affine& norm,
                float epsilon);

// The same, with the sum as well, which a pre-norm layer carries on.
struct Normed {
  Tensor out;
  Tensor residual;
};
Normed add_norm_keeping_sum(const Tensor& x, const Tensor& residual, const Dropout& dropout,
                            const Affine& norm, float epsilon);

// Scaled dot-product attention, with dropout on its probabilities. No score matrix is stored.
Tensor attention(const Tensor& queries, const Tensor& keys_values, const AttentionLayout& layout,
                 const Dropout& dropout);

// For decoding, with no gradient.
Tensor attention_step(const Tensor& queries, const Tensor& keys_values, const StepLayout& layout);

// Projects rows onto the vocabulary, and returns their summed Score. If `hidden` wants a gradient,
// this also runs the whole backward pass of the summed cross-entropy: a chunk of logits is
// differentiated as soon as it is made, which is what allows it to be thrown away.
Tensor predict(const Tensor& hidden, const Affine& output, const Targets& targets,
               int64_t logits_per_chunk = Backend::current().logits_per_chunk());

// Learns to predict these targets too. The result stands for `hidden`, and adds this share of the
// loss's gradient to whatever flows back through it.
Tensor also_predict(const Tensor& hidden, const Affine& output, const Targets& targets,
                    double share);

}  // namespace tarjuma::kernels
