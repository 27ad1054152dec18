# Makes the target torch and, with TARJUMA_CUDA, the targets nccl and cuda_headers.

if(TARJUMA_CUDA)
  # Pascal to Blackwell. Code for sm_60 also runs on sm_61, and so on within a generation.
  set(TARJUMA_ARCHITECTURES "60;70;75;80;86;90;100;120" CACHE STRING "Compute capabilities")
  list(TRANSFORM TARJUMA_ARCHITECTURES APPEND -real OUTPUT_VARIABLE architectures)
  list(GET TARJUMA_ARCHITECTURES -1 newest)
  list(APPEND architectures ${newest}-virtual)
  set(CMAKE_CUDA_ARCHITECTURES ${architectures})
  set(CMAKE_CUDA_STANDARD 20)  # nvcc's newest.
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  enable_language(CUDA)
  # The runtime is the one beside nvcc, which CMake links, whatever other toolkit the system has.
  add_library(cuda_headers INTERFACE IMPORTED)
  target_include_directories(cuda_headers INTERFACE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
endif()

if(TARJUMA_WHEEL)
  # The wheel's own CMake files want a whole CUDA toolkit, where these four libraries will do.
  add_library(torch INTERFACE IMPORTED)
  # Searched last, since the wheel has copies of fmt's and protobuf's headers.
  target_compile_options(torch INTERFACE "SHELL:-idirafter ${TARJUMA_WHEEL}/torch/include"
    "SHELL:-idirafter ${TARJUMA_WHEEL}/torch/include/torch/csrc/api/include")
  set(libraries c10 c10_cuda torch_cpu torch_cuda)
  list(TRANSFORM libraries REPLACE ".+" "${TARJUMA_WHEEL}/torch/lib/lib\\0.so")
  target_link_libraries(torch INTERFACE ${libraries})
  target_link_options(torch INTERFACE LINKER:--allow-shlib-undefined)
  # Our threads and LibTorch's must come from one OpenMP runtime.
  set(OpenMP_gomp_LIBRARY ${TARJUMA_WHEEL}/torch/lib/libgomp.so.1 CACHE FILEPATH "" FORCE)
  file(STRINGS ${TARJUMA_WHEEL}/torch/version.py Torch_VERSION REGEX "^__version__")
  string(REGEX MATCH "[0-9][0-9.]*" Torch_VERSION "${Torch_VERSION}")
  set(NCCL_INCLUDE_DIR ${TARJUMA_WHEEL}/nvidia/nccl/include)
  set(NCCL_LIBRARY ${TARJUMA_WHEEL}/nvidia/nccl/lib/libnccl.so.2)
else()
  # LibTorch's CMake files would put their own architectures and options into every CUDA target.
  set(own_cuda_flags "${CMAKE_CUDA_FLAGS}")
  set(TORCH_CUDA_ARCH_LIST 8.0)
  unset(CMAKE_CUDA_ARCHITECTURES)
  find_package(Torch REQUIRED)
  set(CMAKE_CUDA_FLAGS "${own_cuda_flags}")
  set(CMAKE_CUDA_ARCHITECTURES ${architectures})
endif()

if(TARJUMA_CUDA)
  if(Torch_VERSION VERSION_LESS 2.10)
    message(FATAL_ERROR "A CUDA build needs LibTorch 2.10 or later, and this is ${Torch_VERSION}")
  endif()
  # nvcc's host compiler is older than ours, and its libraries must not be linked.
  set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES ${CMAKE_CUDA_HOST_IMPLICIT_LINK_DIRECTORIES})
  # It must be the NCCL that LibTorch loads.
  find_path(NCCL_INCLUDE_DIR nccl.h REQUIRED)
  find_library(NCCL_LIBRARY nccl REQUIRED)
  file(STRINGS ${NCCL_INCLUDE_DIR}/nccl.h nccl_version REGEX "define NCCL_(MAJOR|MINOR|PATCH) ")
  string(REGEX MATCHALL "[0-9]+" nccl_version "${nccl_version}")
  list(JOIN nccl_version . nccl_version)
  set(cuda_libraries "CUDA ${CMAKE_CUDA_COMPILER_VERSION}" "NCCL ${nccl_version}")
  add_library(nccl INTERFACE IMPORTED)
  target_include_directories(nccl INTERFACE ${NCCL_INCLUDE_DIR})
  target_link_libraries(nccl INTERFACE ${NCCL_LIBRARY})
endif()
