#pragma once

#include <functional>
#include <vector>

#include "trainer/kernels/types.h"

namespace tarjuma {

// From the gradient of an output to one for each input.
using BackwardPass = std::function<std::vector<Tensor>(const Tensor& d_out)>;

// Returns `out` with `backward` as its autograd node, if gradients are on. `backward` runs once,
// and what it holds is freed then. With no inputs, the result starts a new graph.
Tensor record(const Tensor& out, std::vector<Tensor> inputs, BackwardPass backward);

// The same for several outputs. One that was not used has a gradient of zeros.
using JointBackwardPass = std::function<std::vector<Tensor>(const std::vector<Tensor>& d_outs)>;
std::vector<Tensor> record_all(std::vector<Tensor> outs, std::vector<Tensor> inputs,
                               JointBackwardPass backward);

}  // namespace tarjuma
