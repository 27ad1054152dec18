# From a conda environment, the program is installed with its libraries and mpirun, so that the
# result needs nothing else and can be moved. A site's own libraries stay where they are.

install(DIRECTORY configs docs slurm DESTINATION share/tarjuma)
install(FILES README.md CHANGELOG.md DESTINATION share/tarjuma)
install(FILES launch/completion.bash DESTINATION share/bash-completion/completions RENAME tarjuma)

set_target_properties(tarjuma tarjuma_mpi PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
if(NOT TARJUMA_ENVIRONMENT)
  set_target_properties(tarjuma tarjuma_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tarjuma tarjuma_mpi LIBRARY DESTINATION lib)
  return()
endif()

set(home lib/tarjuma)
set(environment ${TARJUMA_ENVIRONMENT})
# MPI's flags would put the environment first in the run path, before the installed libraries.
set_property(TARGET MPI::MPI_CXX PROPERTY INTERFACE_LINK_OPTIONS "")
# One run path for both places. To leave room for another, CMake would add the current folder to it.
set_target_properties(tarjuma tarjuma_mpi PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
set_property(TARGET tarjuma APPEND PROPERTY INSTALL_RPATH $<TARGET_FILE_DIR:tarjuma_mpi>)
install(TARGETS tarjuma tarjuma_mpi RUNTIME DESTINATION ${home}/bin LIBRARY DESTINATION ${home}/lib)
install(PROGRAMS cmake/tarjuma-mpirun DESTINATION ${home}/bin)
install(DIRECTORY ${environment}/share/openmpi ${environment}/share/pmix ${environment}/share/prte
  DESTINATION ${home}/share PATTERN rst EXCLUDE)
install(DIRECTORY ${environment}/lib/pmix DESTINATION ${home}/lib FILES_MATCHING PATTERN *zlib.so)

# MKL picks its kernels, and LibTorch its link to the driver, only when they run.
file(GLOB loaded_late LIST_DIRECTORIES false
  ${environment}/lib/libmkl_def.so.* ${environment}/lib/libmkl_mc3.so.*
  ${environment}/lib/libmkl_avx*.so.* ${environment}/lib/libmkl_vml_*.so.*
  ${environment}/lib/libcaffe2_nvrtc.so)
file(GENERATE OUTPUT install_libraries.cmake CONTENT "
  set(environment [[${environment}]])
  set(home [[${home}]])
  set(program [[$<TARGET_FILE:tarjuma>]] [[$<TARGET_FILE:tarjuma_mpi>]])
  set(loaded_late [[${loaded_late}]])
  include([[${PROJECT_SOURCE_DIR}/cmake/install_libraries.cmake]])")
install(SCRIPT ${PROJECT_BINARY_DIR}/install_libraries.cmake)

set(CPACK_GENERATOR TZST)
set(CPACK_PACKAGE_FILE_NAME tarjuma-${PROJECT_VERSION})
set(CPACK_THREADS 0)
include(CPack)
