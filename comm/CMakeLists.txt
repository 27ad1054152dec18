add_library(tarjuma_comm
  communicator.cpp
  device_watchdog.cpp
  gradient_buckets.cpp
  job_board.cpp
  mpi_communicator.cpp
  watchdog.cpp)
target_link_libraries(tarjuma_comm PUBLIC tarjuma_support torch PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})

if(TARJUMA_CUDA)
  target_sources(tarjuma_comm PRIVATE nccl_communicator.cpp)
  target_compile_definitions(tarjuma_comm PUBLIC TARJUMA_CUDA)
  target_link_libraries(tarjuma_comm PRIVATE nccl cuda_headers)
endif()
