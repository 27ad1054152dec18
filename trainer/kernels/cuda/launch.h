#pragma once

#include <variant>

#include "trainer/kernels/cuda/adam_kernel.h"
#include "trainer/kernels/cuda/attention_kernels.h"
#include "trainer/kernels/cuda/column_kernels.h"
#include "trainer/kernels/cuda/logit_kernels.h"
#include "trainer/kernels/cuda/lstm_kernels.h"
#include "trainer/kernels/cuda/row_kernels.h"
#include "trainer/kernels/cuda/step_kernels.h"

namespace tarjuma::gpu {

using Kernel = std::variant<Embed, EmbedBackward, Drop, BiasGelu, BiasGeluBackward, ColumnSums,
                            AddNorm, AddNormBackward, NormSums, SoftmaxLoss, Choose, Attend,
                            StepDots, StepSum, StepBackward, Cell, CellBackward, Adam>;

// `stream` is a cudaStream_t. Returns null, or what went wrong.
const char* launch_on_gpu(const Kernel& kernel, void* stream);

}  // namespace tarjuma::gpu
