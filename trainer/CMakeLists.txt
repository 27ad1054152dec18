add_library(tarjuma_trainer
  devices/device.cpp
  devices/gpus.cpp
  devices/host_memory.cpp
  kernels/backend.cpp
  kernels/cpu/attention.cpp
  kernels/cpu/elementwise.cpp
  kernels/cpu/loss.cpp
  kernels/cpu/norm.cpp
  kernels/cpu/optimiser.cpp
  kernels/cpu/products.cpp
  kernels/cpu/threads.cpp
  kernels/cuda/attention.cpp
  kernels/cuda/gpu_backend.cpp
  kernels/operations.cpp
  kernels/tape.cpp
  loop/batch_runner.cpp
  loop/checkpoints.cpp
  loop/learner.cpp
  loop/memory.cpp
  loop/metrics.cpp
  loop/optimiser.cpp
  loop/schedule.cpp
  loop/self_check.cpp
  loop/stage.cpp
  loop/training.cpp
  loop/validation.cpp
  model/device_batch.cpp
  model/model_folder.cpp
  model/parameters.cpp
  model/safetensors.cpp
  model/transformer.cpp
  objectives/language_modelling.cpp)
target_link_libraries(tarjuma_trainer
  PUBLIC tarjuma_comm tarjuma_datasets hwy::hwy
  PRIVATE OpenMP::OpenMP_CXX)

# Kernels are compiled for these instruction sets, and the best is chosen at run time.
target_compile_definitions(tarjuma_trainer PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_SSE2|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR))")

if(TARJUMA_CUDA)
  # On its own, so that nvcc sees nothing of LibTorch.
  add_library(tarjuma_cuda_kernels kernels/cuda/launch.cu)
  target_include_directories(tarjuma_cuda_kernels PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(tarjuma_cuda_kernels PRIVATE
    --expt-relaxed-constexpr -Wno-deprecated-gpu-targets -Xcompiler=-Wall,-Wextra,-Wshadow)
  target_sources(tarjuma_trainer PRIVATE devices/cuda_device.cpp)
  target_link_libraries(tarjuma_trainer PRIVATE tarjuma_cuda_kernels cuda_headers)
endif()
