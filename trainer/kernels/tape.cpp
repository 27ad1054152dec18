#include "trainer/kernels/tape.h"

#include <torch/csrc/autograd/custom_function.h>

#include <utility>

namespace tarjuma {
namespace {

struct Step : torch::CustomClassHolder {
  Tensor out;
  size_t inputs = 0;
  BackwardPass backward;
};

struct Recorded : torch::autograd::Function<Recorded> {
  static Tensor forward(torch::autograd::AutogradContext* context, at::TensorList /*inputs*/,
                        const c10::intrusive_ptr<Step>& step) {
    context->saved_data["step"] = c10::IValue::make_capsule(step);
    // A fresh handle gets the history, so the backward pass may hold `out` without a cycle.
    return std::exchange(step->out, {}).detach();
  }

  static std::vector<Tensor> backward(torch::autograd::AutogradContext* context,
                                      const std::vector<Tensor>& d_outs) {
    const auto step =
        c10::static_intrusive_pointer_cast<Step>(context->saved_data["step"].toCapsule());
    std::vector<Tensor> gradients = std::exchange(step->backward, {})(d_outs[0].contiguous());
    gradients.resize(step->inputs + 1);  // Autograd expects one for `step` too.
    return gradients;
  }
};

}  // namespace

Tensor record(const Tensor& out, std::vector<Tensor> inputs, BackwardPass backward) {
  if (!c10::GradMode::is_enabled()) return out;
  // Autograd makes a node only if some input wants a gradient.
  if (inputs.empty()) inputs.push_back(out.new_empty({0}).requires_grad_());
  const auto step = c10::make_intrusive<Step>();
  step->out = out;
  step->inputs = inputs.size();
  step->backward = std::move(backward);
  return Recorded::apply(at::TensorList(inputs), step);
}

}  // namespace tarjuma
