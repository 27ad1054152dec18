#pragma once

#include <span>
#include <utility>
#include <vector>

#include "trainer/kernels/types.h"

namespace tarjuma {

// What a device must supply. These kernels know nothing of autograd: operations.h builds on them.
// Activations are in the device's precision, and all else is float32.
// Matrices are contiguous [rows, columns], but the factors of a product may be transposed views.
class Backend {
 public:
  Backend() = default;
  virtual ~Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  static const Backend& cpu();
  // The CPU's, outside any BackendScope.
  static const Backend& current();

  // The most logits that exist at one time.
  virtual int64_t logits_per_chunk() const { return int64_t{1} << 24; }

  // out = a b, or out += a b; and out = a b + bias. By default, LibTorch's.
  virtual void multiply(const Tensor& a, const Tensor& b, const Tensor& out, bool accumulate) const;
  virtual void multiply_add(const Tensor& a, const Tensor& b, const Tensor& bias,
                            Tensor& out) const;
  // A right factor of many such calls, in the layout that they read fastest.
  virtual Tensor prepare_factor(const Tensor& b, Packing /*packing*/) const { return b; }
  // Of float32 [batch, rows, columns] tensors, whose products may be known to be symmetric.
  enum class Product : uint8_t { general, symmetric };
  virtual Tensor multiply_each(const Tensor& a, const Tensor& b, Product product) const;
  virtual void add_column_sums(const Tensor& x, const Tensor& sums) const = 0;

  virtual void embed(std::span<const Lookup> lookups, const Tensor& out) const = 0;
  virtual void embed_backward(std::span<const Lookup> lookups, const Tensor& d_out) const = 0;

  // Its own backward pass.
  virtual void dropout(const Tensor& x, const Dropout& dropout, const Tensor& out) const = 0;

  // x becomes GELU(x + bias), and `slope` its derivative there.
  virtual void bias_gelu(const Tensor& x, const Tensor& bias, const Tensor& slope) const = 0;
  // `slope` becomes the gradient of x.
  virtual void bias_gelu_backward(const Tensor& d_out, const Tensor& slope,
                                  const Tensor& d_bias) const = 0;

  // LayerNorm(dropout(x) + residual). The residual may be undefined.
  struct Norm {
    Affine affine;
    Dropout dropout;
    Tensor standardised;       // Written by the forward pass: the output before gain and bias,
    Tensor inverse_deviation;  // and one value for each row.
    Tensor sum;                // If defined, the forward pass writes what it normalises here,
    Tensor d_sum;              // and the backward pass adds this gradient of it.
  };
  virtual void add_norm(const Norm& norm, const Tensor& x, const Tensor& residual, float epsilon,
                        const Tensor& out) const = 0;
  virtual void add_norm_backward(const Norm& norm, const Tensor& d_out, const Tensor& d_x,
                                 const Tensor& d_residual) const = 0;

  struct Attention {
    Tensor queries;      // [queries, width]
    Tensor keys_values;  // [keys, 2 width]
    AttentionLayout layout;
    Dropout dropout;
    Tensor out;    // Made by the forward pass,
    Tensor saved;  // with whatever else its backward pass needs.
  };
  virtual void attention(Attention& attention) const = 0;
  // The gradients of `queries` and `keys_values`.
  virtual std::vector<Tensor> attention_backward(const Attention& attention,
                                                 const Tensor& d_out) const = 0;

  virtual void attention_step(const Tensor& queries, const Tensor& keys_values,
                              const StepLayout& layout, const Tensor& out) const = 0;

  // In float32, for one unscaled head, no index, and rows that share no keys. The layout's coverage
  // holds the probabilities. It adds to both gradients.
  virtual void attention_step_backward(const Tensor& queries, const Tensor& keys_values,
                                       const StepLayout& layout, const Tensor& d_out,
                                       const Tensor& d_queries,
                                       const Tensor& d_keys_values) const = 0;

  // In float32. The gates get their bias and activations, and then give `cell` and `hidden`.
  virtual void lstm_cell(const LstmCell& rows) const = 0;
  // The gates become their gradient, and that of `cell_before` is added to `d_cell_before`.
  virtual void lstm_cell_backward(const LstmCell& rows, const Tensor& d_hidden,
                                  const Tensor& d_cell, const Tensor& d_cell_before) const = 0;

  // Writes each row's Score. With `differentiate`, the logits become the loss's gradient;
  // otherwise they are spoilt. A row with a negative target counts for nothing.
  virtual void softmax_loss(const Tensor& logits, const Tensor& bias, const Targets& targets,
                            const Tensor& scores, bool differentiate) const = 0;
  // Of float32 logits. `bans` is added to the log probabilities.
  virtual Choices choose(const Tensor& logits, const Tensor& bans, int64_t count) const = 0;

  // The Euclidean norm of a flat float32 tensor.
  virtual Tensor norm(const Tensor& flat) const { return flat.norm(); }
  // The gradients' norm, and what they are to be divided by.
  std::pair<Tensor, Tensor> clip(const OptimiserStep& step) const;
  // Divides, clips and applies the gradients. Returns their norm before clipping; if that is not
  // finite, weights and moments stay as they were.
  virtual Tensor adam(const OptimiserStep& step) const = 0;
  // The same, with neither moments nor decay.
  virtual Tensor sgd(const OptimiserStep& step) const = 0;
};

// Chooses the back end of all operations for as long as it lives.
class BackendScope {
 public:
  explicit BackendScope(const Backend& backend);
  ~BackendScope();
  BackendScope(const BackendScope&) = delete;
  BackendScope& operator=(const BackendScope&) = delete;

 private:
  const Backend* outer_;
};

}  // namespace tarjuma
