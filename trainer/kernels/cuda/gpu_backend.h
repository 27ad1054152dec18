#pragma once

#include "trainer/kernels/backend.h"
#include "trainer/kernels/cuda/launch.h"

namespace tarjuma::gpu {

// The GPU's kernels: ours where fusing pays, and LibTorch's for products.
// It makes no CUDA call itself and never waits for the device, so it can be captured in a graph.
class GpuBackend : public Backend {
 public:
  using Launcher = void (*)(const Kernel&);

  explicit GpuBackend(Launcher launch) : launch_(launch) {}

  int64_t logits_per_chunk() const override { return int64_t{1} << 26; }
  void multiply(const Tensor& a, const Tensor& b, const Tensor& out,
                bool accumulate) const override;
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
  Tensor adam(const OptimiserStep& step) const override;
  Tensor sgd(const OptimiserStep& step) const override;

 private:
  Launcher launch_;
};

}  // namespace tarjuma::gpu
