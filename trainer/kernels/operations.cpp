#include "trainer/kernels/operations.h"

#include <algorithm>

#include "support/arithmetic.h"
#include "trainer/kernels/aside.h"
#include "trainer/kernels/backend.h"
#include "trainer/kernels/tape.h"

namespace tarjuma::kernels {
namespace {

using Gradients = std::vector<Tensor>;

Tensor same_shape(const Tensor& x) { return x.new_empty(x.sizes()); }

Tensor product(const Tensor& in, const Parameter& weight) {
  Tensor out = in.new_empty({in.size(0), weight.value.size(0)});
  Backend::current().multiply(in, weight.factor(), out, /*accumulate=*/false);
  return out;
}

// Of out = in weight^T: adds the weight's gradient, and returns that of `in`.
Tensor product_backward(const Tensor& in, const Parameter& weight, const Tensor& d_out) {
  aside(weight.gradient,
        [=] { Backend::current().multiply(d_out.t(), in, weight.gradient, /*accumulate=*/true); });
  Tensor d_in = same_shape(in);
  Backend::current().multiply(d_out, weight.operand, d_in, /*accumulate=*/false);
  return d_in;
}

Tensor linear_backward(const Tensor& in, const Affine& layer, const Tensor& d_out) {
  const Tensor& d_bias = layer.bias.gradient;
  aside(d_bias, [=] { Backend::current().add_column_sums(d_out, d_bias); });
  return product_backward(in, layer.weight, d_out);
}

Tensor apply_dropout(const Tensor& x, const Dropout& dropout) {
  Tensor out = same_shape(x);
  Backend::current().dropout(x, dropout, out);
  return out;
}

// The normalised rows, and then the sum if it is kept.
std::vector<Tensor> normalise(const Tensor& x, const Tensor& residual, const Dropout& dropout,
                              const Affine& norm, float epsilon, bool keeps_sum) {
  Backend::Norm saved{norm, dropout, same_shape(x), x.new_empty({x.size(0)}, at::kFloat)};
  std::vector outs{same_shape(x)};
  if (keeps_sum) saved.sum = outs.emplace_back(same_shape(x));
  Backend::current().add_norm(saved, x, residual, epsilon, outs[0]);
  saved.sum.reset();
  const bool has_residual = residual.defined();
  return record_all(outs, has_residual ? Gradients{x, residual} : Gradients{x},
                    [saved, has_residual](const Gradients& d_outs) mutable {
                      if (d_outs.size() > 1) saved.d_sum = d_outs[1];
                      const Tensor d_x = same_shape(d_outs[0]);
                      const Tensor d_residual = has_residual ? same_shape(d_x) : Tensor();
                      Backend::current().add_norm_backward(saved, d_outs[0], d_x, d_residual);
                      return Gradients{d_x, d_residual};
                    });
}

}  // namespace

Tensor embed(const std::vector<Lookup>& lookups) {
  const Tensor& table = lookups[0].table.operand;
  const Tensor out = table.new_empty({lookups[0].ids.size(0), table.size(1)});
  Backend::current().embed(lookups, out);
  return record(out, {}, [lookups](const Tensor& d_out) {
    Backend::current().embed_backward(lookups, d_out);
    return Gradients{};
  });
}

Tensor project(const Tensor& x, const Parameter& weight) {
  const Tensor in = x.detach();
  return record(product(in, weight), {x}, [in, weight](const Tensor& d_out) {
    return Gradients{product_backward(in, weight, d_out)};
  });
}

Tensor linear(const Tensor& x, const Affine& layer) {
  const Tensor in = x.detach();
  Tensor out = in.new_empty({in.size(0), layer.bias.value.size(0)});
  Backend::current().multiply_add(in, layer.weight.factor(), layer.bias.operand, out);
  return record(out, {x}, [in, layer](const Tensor& d_out) {
    return Gradients{linear_backward(in, layer, d_out)};
  });
}

Tensor linear_gelu(const Tensor& x, const Affine& layer) {
  const Tensor in = x.detach();
  const Tensor out = product(in, layer.weight);
  const Tensor slope = same_shape(out);
  Backend::current().bias_gelu(out, layer.bias.value, slope);
  return record(out, {x}, [in, layer, slope](const Tensor& d_out) {
    Backend::current().bias_gelu_backward(d_out, slope, layer.bias.gradient);
    return Gradients{product_backward(in, layer.weight, slope)};
  });
}

Tensor dropout(const Tensor& x, const Dropout& dropout) {
  if (dropout.rate == 0) return x;
  return record(apply_dropout(x, dropout), {x}, [dropout](const Tensor& d_out) {
    return Gradients{apply_dropout(d_out, dropout)};
  });
}

Tensor add_norm(const Tensor& x, const Tensor& residual, const Dropout& dropout, const Affine& norm,
                float epsilon) {
  return normalise(x, residual, dropout, norm, epsilon, /*keeps_sum=*/false)[0];
}

Normed add_norm_keeping_sum(const Tensor& x, const Tensor& residual, const Dropout& dropout,
                            const Affine& norm, float epsilon) {
  const std::vector outs = normalise(x, residual, dropout, norm, epsilon, /*keeps_sum=*/true);
  return {outs[0], outs[1]};
}

Tensor attention(const Tensor& queries, const Tensor& keys_values, const AttentionLayout& layout,
                 const Dropout& dropout) {
  Backend::Attention saved{queries.detach(), keys_values.detach(), layout, dropout};
  Backend::current().attention(saved);
  return record(saved.out, {queries, keys_values}, [saved](const Tensor& d_out) {
    return Backend::current().attention_backward(saved, d_out);
  });
}

Tensor attention_step(const Tensor& queries, const Tensor& keys_values, const StepLayout& layout) {
  Tensor out = same_shape(queries);
  Backend::current().attention_step(queries, keys_values, layout, out);
  return out;
}

Tensor predict(const Tensor& hidden, const Affine& output, const Targets& targets,
               int64_t logits_per_chunk) {
  const Tensor in = hidden.detach();
  const int64_t rows = in.size(0);
  const int64_t most_rows = std::max<int64_t>(1, logits_per_chunk / output.bias.value.size(0));
  const int64_t chunks = divide_up(rows, most_rows);
  const bool differentiate = hidden.requires_grad();
  const Tensor scores = in.new_empty({rows, kScoreColumns}, at::kFloat);
  const Tensor d_hidden = same_shape(in);
  for (int64_t chunk = 0; chunk < chunks; ++chunk) {
    const auto part = [&](const Tensor& all) {
      return all.slice(0, rows * chunk / chunks, rows * (chunk + 1) / chunks);
    };
    finish_asides();  // They would hold the last chunk.
    const Tensor logits = product(part(in), output.weight);
    Backend::current().softmax_loss(logits, output.bias.value,
                                    {part(targets.ids), targets.smoothing}, part(scores),
                                    differentiate);
    if (differentiate) part(d_hidden).copy_(linear_backward(part(in), output, logits));
  }
  if (differentiate) hidden.backward(d_hidden);
  return scores.sum(0);
}

Tensor also_predict(const Tensor& hidden, const Affine& output, const Targets& targets,
                    double share) {
  const Tensor branch = hidden.detach().requires_grad_();
  predict(branch, output, targets);
  return record(hidden.detach(), {hidden}, [d_branch = branch.grad(), share](const Tensor& d_out) {
    return Gradients{d_out.add(d_branch, share)};
  });
}

}  // namespace tarjuma::kernels
