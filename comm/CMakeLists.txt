add_library(tarjuma_comm
  communicator.cpp
  device_watchdog.cpp
  gradient_buckets.cpp
  job_board.cpp
  mpi_module.cpp
  watchdog.cpp)
target_link_libraries(tarjuma_comm PUBLIC tarjuma_support torch PRIVATE ${CMAKE_DL_LIBS})

# It takes what it needs of support/ from the program that loads it.
add_library(tarjuma_mpi MODULE mpi_communicator.cpp)
target_include_directories(tarjuma_mpi PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tarjuma_mpi PRIVATE MPI::MPI_CXX fmt::fmt torch ${CMAKE_DL_LIBS})

function(loads_mpi program)
  add_dependencies(${program} tarjuma_mpi)
  set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON BUILD_RPATH $<TARGET_FILE_DIR:tarjuma_mpi>)
endfunction()

if(TARJUMA_CUDA)
  target_sources(tarjuma_comm PRIVATE nccl_communicator.cpp)
  target_compile_definitions(tarjuma_comm PUBLIC TARJUMA_CUDA)
  target_link_libraries(tarjuma_comm PRIVATE nccl cuda_headers)
endif()
