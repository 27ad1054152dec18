#pragma once

#include <variant>

#include "trainer/kernels/cuda/attention_kernels.h"
#include "trainer/kernels/cuda/lstm_kernels.h"
#include "trainer/kernels/cuda/row_kernels.h"
#include "trainer/kernels/cuda/step_kernel.h"

namespace tarjuma::gpu {

template <int... HeadSizes>
using KernelsFor = std::variant<Embed, EmbedBackward, Drop, BiasGelu, ColumnSums, AddNorm,
                                AddNormBackward, SoftmaxLoss, AttendStep, AttendStepBackward, Cell,
                                CellBackward, Attend<HeadSizes, AttentionPass::forward>...,
                                Attend<HeadSizes, AttentionPass::queries_backward>...,
                                Attend<HeadSizes, AttentionPass::keys_backward>...>;
using Kernel = KernelsFor<32, 64, 128>;

// `stream` is a cudaStream_t. Returns null, or what went wrong.
const char* launch_on_gpu(const Kernel& kernel, void* stream);

}  // namespace tarjuma::gpu
