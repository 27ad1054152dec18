#include "trainer/kernels/cuda/gpu_backend.h"

#include <ATen/ops/_fused_adamw.h>

#include <cmath>

namespace tarjuma::gpu {
namespace {

Matrix matrix(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  const bool is_bfloat16 = tensor.scalar_type() == at::kBFloat16;
  TORCH_CHECK(tensor.is_contiguous() && (is_bfloat16 || tensor.scalar_type() == at::kFloat),
              "kernels need contiguous float32 or bfloat16 tensors");
  return {tensor.data_ptr(), tensor.size(0), static_cast<int>(tensor.size(1)), is_bfloat16};
}

float* floats(const Tensor& tensor) { return tensor.data_ptr<float>(); }

NormArguments arguments_of(const Backend::Norm& norm) {
  return {masks_of(norm.dropout), floats(norm.affine.weight.value), matrix(norm.standardised),
          floats(norm.inverse_deviation)};
}

CellArguments arguments_of(const LstmCell& rows) {
  return {matrix(rows.gates), matrix(rows.cell_before), matrix(rows.cell)};
}

}  // namespace

Masks masks_of(const Dropout& dropout) {
  if (dropout.rate == 0) return {};
  return {dropout.keys.data_ptr<int32_t>(), dropout.site, dropout_hash::threshold(dropout.rate),
          1 / (1 - dropout.rate)};
}

void GpuBackend::multiply(const Tensor& a, const Tensor& b, const Tensor& out,
                          bool accumulate) const {
  if (out.scalar_type() == a.scalar_type()) {
    Backend::multiply(a, b, out, accumulate);
  } else if (accumulate) {
    out.add_(a.mm(b));  // A weight's gradient is summed in float32.
  } else {
    out.copy_(a.mm(b));
  }
}

void GpuBackend::add_column_sums(const Tensor& x, const Tensor& sums) const {
  launch_(ColumnSums{matrix(x), floats(sums)});
}

void GpuBackend::embed(std::span<const Lookup> lookups, const Tensor& out) const {
  for (size_t first = 0; first < lookups.size(); first += 3) {
    const auto table = [&](size_t i) {
      if (i >= lookups.size()) return Table();
      return Table{floats(lookups[i].table.value), lookups[i].ids.data_ptr<int32_t>(),
                   lookups[i].scale};
    };
    launch_(Embed{table(first), table(first + 1), table(first + 2), matrix(out), first > 0});
  }
}

void GpuBackend::embed_backward(std::span<const Lookup> lookups, const Tensor& d_out) const {
  for (const Lookup& lookup : lookups) {
    launch_(
        EmbedBackward{{floats(lookup.table.gradient), lookup.ids.data_ptr<int32_t>(), lookup.scale},
                      matrix(d_out)});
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
  launch_(ColumnSums{matrix(d_out), floats(d_bias), matrix(slope), /*keeps_product=*/true});
}

void GpuBackend::add_norm(const Norm& norm, const Tensor& x, const Tensor& residual, float epsilon,
                          const Tensor& out) const {
  launch_(AddNorm{arguments_of(norm), matrix(x), matrix(residual), matrix(norm.sum), matrix(out),
                  floats(norm.affine.bias.value), epsilon});
}

void GpuBackend::add_norm_backward(const Norm& norm, const Tensor& d_out, const Tensor& d_x,
                                   const Tensor& d_residual) const {
  launch_(AddNormBackward{arguments_of(norm), matrix(d_out), matrix(norm.d_sum), matrix(d_x),
                          matrix(d_residual)});
  launch_(
      ColumnSums{matrix(d_out), floats(norm.affine.weight.gradient), matrix(norm.standardised)});
  add_column_sums(d_out, norm.affine.bias.gradient);
}

void GpuBackend::attention_step(const Tensor& queries, const Tensor& keys_values,
                                const StepLayout& layout, const Tensor& out) const {
  const Tensor sums = out.new_empty(out.sizes(), at::kFloat);
  const int64_t size = queries.size(1) / layout.heads;
  launch_(AttendStep{.queries = matrix(queries),
                     .keys_values = matrix(keys_values),
                     .sums = matrix(sums),
                     .coverage = matrix(layout.coverage),
                     .first = layout.first.data_ptr<int32_t>(),
                     .count = layout.count.data_ptr<int32_t>(),
                     .index = layout.index.defined() ? layout.index.data_ptr<int32_t>() : nullptr,
                     .heads = static_cast<int>(layout.heads),
                     .scale = layout.is_scaled ? 1 / std::sqrt(static_cast<float>(size)) : 1});
  out.copy_(sums);
}

void GpuBackend::attention_step_backward(const Tensor& queries, const Tensor& keys_values,
                                         const StepLayout& layout, const Tensor& d_out,
                                         const Tensor& d_queries,
                                         const Tensor& d_keys_values) const {
  launch_(AttendStepBackward{matrix(queries), matrix(keys_values), matrix(layout.coverage),
                             matrix(d_out), matrix(d_queries), matrix(d_keys_values),
                             layout.first.data_ptr<int32_t>(), layout.count.data_ptr<int32_t>()});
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
  launch_(SoftmaxLoss{matrix(logits), floats(bias), targets.ids.data_ptr<int32_t>(),
                      targets.smoothing, floats(scores), differentiate});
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
  const Tensor skip = norm.isfinite().logical_not().to(at::kFloat);
  at::_fused_adamw_({step.weights}, {step.gradients}, {step.first_moments}, {step.second_moments},
                    {}, {norm.new_full({}, step.step)}, step.learning_rate, step.beta1, step.beta2,
                    step.weight_decay, step.epsilon, /*amsgrad=*/false, /*maximize=*/false, divisor,
                    skip);
  step.gradients.zero_();
  return norm;
}

}  // namespace tarjuma::gpu
