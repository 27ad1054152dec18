add_library(tarjuma_trainer
  decode/beam.cpp
  decode/consensus.cpp
  decode/ensemble.cpp
  decode/loaded_models.cpp
  decode/search.cpp
  decode/splitting.cpp
  decode/translator.cpp
  devices/device.cpp
  devices/gpus.cpp
  devices/host_memory.cpp
  export/ctranslate2.cpp
  export/exported_model.cpp
  export/tensorboard.cpp
  export/transformers.cpp
  kernels/aside.cpp
  kernels/backend.cpp
  kernels/cpu/attention.cpp
  kernels/cpu/decoding.cpp
  kernels/cpu/elementwise.cpp
  kernels/cpu/loss.cpp
  kernels/cpu/lstm.cpp
  kernels/cpu/norm.cpp
  kernels/cpu/optimiser.cpp
  kernels/cpu/products.cpp
  kernels/cpu/quantised.cpp
  kernels/cpu/threads.cpp
  kernels/cuda/attention.cpp
  kernels/cuda/gpu_backend.cpp
  kernels/operations.cpp
  kernels/recurrent/lstm.cpp
  kernels/recurrent/steps.cpp
  kernels/tape.cpp
  loop/agreement.cpp
  loop/batch_runner.cpp
  loop/checkpoints.cpp
  loop/learner.cpp
  loop/memory.cpp
  loop/metrics.cpp
  loop/muon.cpp
  loop/optimiser.cpp
  loop/plan.cpp
  loop/saver.cpp
  loop/schedule.cpp
  loop/self_check.cpp
  loop/shared_translation.cpp
  loop/stage.cpp
  loop/synthesis.cpp
  loop/testing.cpp
  loop/training.cpp
  loop/validation.cpp
  model/cached_decoding.cpp
  model/device_batch.cpp
  model/factor_tables.cpp
  model/lstm.cpp
  model/model.cpp
  model/model_folder.cpp
  model/network.cpp
  model/parameters.cpp
  model/safetensors.cpp
  model/stack.cpp
  model/transformer.cpp
  objectives/back_translation.cpp
  objectives/losses.cpp
  report/html.cpp
  report/report.cpp
  report/translations.cpp
  score/ngram_metrics.cpp
  score/ribes.cpp
  score/scorer.cpp
  score/segment.cpp
  score/table.cpp
  score/ter.cpp
  score/tokenise.cpp)
target_link_libraries(tarjuma_trainer
  PUBLIC tarjuma_comm tarjuma_datasets hwy::hwy
  PRIVATE ICU::uc OpenMP::OpenMP_CXX PkgConfig::crc32c)
set_source_files_properties(score/scorer.cpp
  PROPERTIES COMPILE_DEFINITIONS TARJUMA_VERSION="${PROJECT_VERSION}")

# Kernels are compiled for these instruction sets, and the best is chosen at run time.
target_compile_definitions(tarjuma_trainer PRIVATE
  "TARJUMA_TARGETS=(HWY_AVX3|HWY_AVX2|HWY_SSE2|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR)"
  "HWY_DISABLED_TARGETS=(~TARJUMA_TARGETS)")

if(TARJUMA_SANITIZE)
  # Otherwise their sums stay on the stack, and the tests that train take hours.
  set_source_files_properties(kernels/cpu/attention.cpp kernels/cpu/products.cpp
    PROPERTIES COMPILE_OPTIONS "-O3;-fno-sanitize-address-use-after-scope")
endif()

if(TARJUMA_CUDA)
  # On its own, so that nvcc sees nothing of LibTorch.
  add_library(tarjuma_cuda_kernels kernels/cuda/launch.cu)
  target_include_directories(tarjuma_cuda_kernels PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(tarjuma_cuda_kernels PRIVATE
    --expt-relaxed-constexpr -Wno-deprecated-gpu-targets -Xcompiler=-Wall,-Wextra,-Wshadow)
  target_sources(tarjuma_trainer PRIVATE devices/cuda_device.cpp devices/cuda_graph.cpp)
  target_link_libraries(tarjuma_trainer PRIVATE tarjuma_cuda_kernels cuda_headers)
endif()
