#include "trainer/kernels/cuda/gpu_backend.h"

#include <ATen/ops/addmm.h>

#include "trainer/kernels/aside.h"
#include "trainer/kernels/cuda/arguments.h"

namespace tarjuma::gpu {
namespace {

NormArguments arguments_of(const Backend::Norm& norm) {
  return {masks_of(norm.dropout), floats(norm.affine.weight.value), matrix(norm.standardised),
          floats(norm.inverse_deviation)};
}

CellArguments arguments_of(const LstmCell& rows) {
  return {matrix(rows.gates), matrix(rows.cell_before), matrix(rows.cell)};
}

}  // namespace

void GpuBackend::multiply(const Tensor& a, const Tensor& b, const Tensor& out,
                          bool accumulate) const {
  if (out.scalar_type() == a.scalar_type()) {
    Backend::multiply(a, b, out, accumulate);
  } else if (out.is_cuda() && a.numel() > 0) {  // A weight's gradient is summed in float32.
    Tensor sums = out;
    at::addmm_out(sums, sums, a, b, at::kFloat, /*beta=*/accumulate ? 1 : 0);
  } else {
    Backend::multiply(a.to(at::kFloat), b.to(at::kFloat), out, accumulate);
  }
}

void GpuBackend::add_column_sums(const Tensor& x, const Tensor& sums) const {
  launch_(ColumnSums{{matrix(x)}, floats(sums)});
}

void GpuBackend::embed(std::span<const Lookup> lookups, const Tensor& out) const {
  for (size_t first = 0; first < lookups.size(); first += Embed::kMostTables) {
    Embed work{.tables = {}, .out = matrix(out), .accumulates = first > 0};
    for (size_t i = 0; i < Embed::kMostTables && first + i < lookups.size(); ++i) {
      const Lookup& lookup = lookups[first + i];
      work.tables[i] = {floats(lookup.table.value), integers(lookup.ids), lookup.scale};
    }
    launch_(work);
  }
}

void GpuBackend::embed_backward(std::span<const Lookup> lookups, const Tensor& d_out) const {
  for (const Lookup& lookup : lookups) {
    aside(lookup.table.gradient, [this, lookup, d_out] {
      launch_(EmbedBackward{{floats(lookup.table.gradient), integers(lookup.ids), lookup.scale},
                            matrix(d_out)});
    });
  }
}

void GpuBackend::dropout(const Tensor& x, const Dropout& dropout, const Tensor& out) const {
  launch_(Drop{matrix(x), matrix(out), masks_of(dropout)});
}

void GpuBackend::bias_gelu(const Tensor& x, const Tensor& bias, const Tensor& slope) const {
  launch_(BiasGelu{matrix(x), matrix(slope), floats(bias)});
}

void GpuBackend::bias_gelu_backward(const Tensor& d_out, const Tensor& slope,
                                    const Tensor& d_bias) const {
  launch_(BiasGeluBackward{{matrix(d_out)}, matrix(slope), floats(d_bias)});
}

void GpuBackend::add_norm(const Norm& norm, const Tensor& x, const Tensor& residual, float epsilon,
                          const Tensor& out) const {
  launch_(AddNorm{arguments_of(norm), matrix(x), matrix(residual), matrix(norm.sum), matrix(out),
                  floats(norm.affine.bias.value), epsilon});
}

void GpuBackend::add_norm_backward(const Norm& norm, const Tensor& d_out, const Tensor& d_x,
                                   const Tensor& d_residual) const {
  aside(norm.affine.weight.gradient, [this, norm, d_out] {
    launch_(NormSums{{matrix(d_out)},
                     matrix(norm.standardised),
                     floats(norm.affine.weight.gradient),
                     floats(norm.affine.bias.gradient)});
  });
  launch_(AddNormBackward{arguments_of(norm), matrix(d_out), matrix(norm.d_sum), matrix(d_x),
                          matrix(d_residual)});
}

void GpuBackend::lstm_cell(const LstmCell& rows) const {
  launch_(Cell{arguments_of(rows), matrix(rows.hidden), floats(rows.bias)});
}

void GpuBackend::lstm_cell_backward(const LstmCell& rows, const Tensor& d_hidden,
                                    const Tensor& d_cell, const Tensor& d_cell_before) const {
  launch_(
      CellBackward{arguments_of(rows), matrix(d_hidden), matrix(d_cell), matrix(d_cell_before)});
}

void GpuBackend::softmax_loss(const Tensor& logits, const Tensor& bias, const Targets& targets,
                              const Tensor& scores, bool differentiate) const {
  launch_(SoftmaxLoss{matrix(logits), floats(bias), integers(targets.ids), targets.smoothing,
                      floats(scores), differentiate});
}

Choices GpuBackend::choose(const Tensor& logits, const Tensor& bans, int64_t count) const {
  const int64_t rows = logits.size(0);
  Choices choices{logits.new_empty({rows, count}, at::kLong), logits.new_empty({rows, count}),
                  logits.new_empty({rows})};
  launch_(Choose{matrix(logits), floats(bans), static_cast<int>(count),
                 choices.pieces.data_ptr<int64_t>(), floats(choices.log_probabilities),
                 floats(choices.log_sums)});
  return choices;
}

Tensor GpuBackend::sgd(const OptimiserStep& step) const {
  const auto [norm, divisor] = clip(step);
  step.gradients.div_(divisor).masked_fill_(norm.isfinite().logical_not(), 0);
  step.weights.sub_(step.gradients, step.learning_rate);
  step.gradients.zero_();
  return norm;
}

Tensor GpuBackend::adam(const OptimiserStep& step) const {
  const auto [norm, divisor] = clip(step);
  launch_(Adam{step.weights.numel(), floats(step.weights), floats(step.gradients),
               floats(step.first_moments), floats(step.second_moments), floats(norm),
               floats(divisor), step.adam_rates()});
  return norm;
}

}  // namespace tarjuma::gpu
