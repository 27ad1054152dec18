add_library(tarjuma_comm communicator.cpp gradient_buckets.cpp mpi_communicator.cpp)
target_link_libraries(tarjuma_comm PUBLIC tarjuma_support torch PRIVATE MPI::MPI_CXX)
