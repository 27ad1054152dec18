#include "trainer/kernels/tape.h"

#include <torch/csrc/autograd/custom_function.h>

#include <utility>

namespace tarjuma {
namespace {

struct Step : torch::CustomClassHolder {
  std::vector<Tensor> outs;
  size_t inputs = 0;
  JointBackwardPass backward;
};

struct Recorded : torch::autograd::Function<Recorded> {
  static std::vector<Tensor> forward(torch::autograd::AutogradContext* context,
                                     at::TensorList /*inputs*/,
                                     const c10::intrusive_ptr<Step>& step) {
    context->saved_data["step"] = c10::IValue::make_capsule(step);
    // Fresh handles get the history, so the backward pass may hold an output without a cycle.
    for (Tensor& out : step->outs) out = out.detach();
    return std::exchange(step->outs, {});
  }

  static std::vector<Tensor> backward(torch::autograd::AutogradContext* context,
                                      std::vector<Tensor> d_outs) {
    const auto step =
        c10::static_intrusive_pointer_cast<Step>(context->saved_data["step"].toCapsule());
    for (Tensor& d_out : d_outs) d_out = d_out.contiguous();
    std::vector<Tensor> gradients = std::exchange(step->backward, {})(d_outs);
    gradients.resize(step->inputs + 1);  // Autograd expects one for `step` too.
    return gradients;
  }
};

}  // namespace

std::vector<Tensor> record_all(std::vector<Tensor> outs, std::vector<Tensor> inputs,
                               JointBackwardPass backward) {
  if (!c10::GradMode::is_enabled()) return outs;
  // Autograd makes a node only if some input wants a gradient.
  if (inputs.empty()) inputs.push_back(outs[0].new_empty({0}).requires_grad_());
  const auto step = c10::make_intrusive<Step>();
  step->outs = std::move(outs);
  step->inputs = inputs.size();
  step->backward = std::move(backward);
  return Recorded::apply(at::TensorList(inputs), step);
}

Tensor record(const Tensor& out, std::vector<Tensor> inputs, BackwardPass backward) {
  return record_all({out}, std::move(inputs), [pass = std::move(backward)](const auto& d_outs) {
    return pass(d_outs[0]);
  })[0];
}

}  // namespace tarjuma
