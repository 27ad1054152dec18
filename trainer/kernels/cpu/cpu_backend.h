#pragma once

#include "trainer/kernels/backend.h"

namespace tarjuma::cpu {

// Each kernel is defined in the file that holds its vector code.
class CpuBackend : public Backend {
 public:
  void multiply(const Tensor& a, const Tensor& b, const Tensor& out,
                bool accumulate) const override;
  void multiply_add(const Tensor& a, const Tensor& b, const Tensor& bias,
                    Tensor& out) const override;
  Tensor prepare_factor(const Tensor& b, Packing packing) const override;
  Tensor multiply_each(const Tensor& a, const Tensor& b, Product product) const override;
  void add_column_sums(const Tensor& x, const Tensor& sums) const override;
  void embed(std::span<const Lookup> lookups, const Tensor& out) const override;
  void embed_backward(std::span<const Lookup> lookups, const Tensor& d_out) const override;
  void dropout(const Tensor& x, const Dropout& dropout, const Tensor& out) const override;
  void bias_gelu(const Tensor& x, const Tensor& bias, const Tensor& slope) const override;
  void bias_gelu_backward(const Tensor& d_out, const Tensor& slope,
                          const Tensor& d_bias) const override;
  void add_norm(const Norm& norm, const Tensor& x, const Tensor& residual, float epsilon,
                const Tensor& out) const override;
  void add_norm_backward(const Norm& norm, const Tensor& d_out, const Tensor& d_x,
                         const Tensor& d_residual) const override;
  void attention(Attention& attention) const override;
  std::vector<Tensor> attention_backward(const Attention& attention,
                                         const Tensor& d_out) const override;
  void attention_step(const Tensor& queries, const Tensor& keys_values, const StepLayout& layout,
                      const Tensor& out) const override;
  void attention_step_backward(const Tensor& queries, const Tensor& keys_values,
                               const StepLayout& layout, const Tensor& d_out,
                               const Tensor& d_queries, const Tensor& d_keys_values) const override;
  void lstm_cell(const LstmCell& rows) const override;
  void lstm_cell_backward(const LstmCell& rows, const Tensor& d_hidden, const Tensor& d_cell,
                          const Tensor& d_cell_before) const override;
  void softmax_loss(const Tensor& logits, const Tensor& bias, const Targets& targets,
                    const Tensor& scores, bool differentiate) const override;
  Choices choose(const Tensor& logits, const Tensor& bans, int64_t count) const override;
  Tensor norm(const Tensor& flat) const override;
  Tensor adam(const OptimiserStep& step) const override;
  Tensor sgd(const OptimiserStep& step) const override;
};

// A contiguous float matrix. Null if the tensor is undefined.
struct Rows {
  explicit Rows(const Tensor& tensor)
      : data(tensor.defined() ? tensor.data_ptr<float>() : nullptr),
        count(tensor.defined() ? tensor.size(0) : 0),
        width(tensor.defined() ? tensor.size(-1) : 0) {
    TORCH_CHECK(!tensor.defined() || tensor.is_contiguous(), "kernels need contiguous tensors");
  }

  float* operator[](int64_t row) const { return data + row * width; }

  float* data;
  int64_t count;
  int64_t width;
};

// Part of a matrix, or nothing.
struct Tile {
  float* data = nullptr;
  int64_t stride = 0;

  float* operator[](int64_t row) const { return data + row * stride; }
  Tile from(int64_t row, int64_t column) const {
    return data == nullptr ? Tile() : Tile{(*this)[row] + column, stride};
  }
};

// In quantised.cpp: a right factor in int8, and out = a b + base with it.
Tensor quantise_factor(const Tensor& b);
void multiply_quantised(const Rows& a, const Tensor& b, Tile base, const Rows& out);

}  // namespace tarjuma::cpu
