add_library(tarjuma_launch
  child.cpp
  commands/doctor.cpp
  commands/export.cpp
  commands/factor.cpp
  commands/index.cpp
  commands/init.cpp
  commands/inspect.cpp
  commands/prepare.cpp
  commands/requeue.cpp
  commands/run.cpp
  commands/score.cpp
  commands/status.cpp
  commands/stop.cpp
  commands/submit.cpp
  commands/translate.cpp
  cores.cpp
  failure.cpp
  filter.cpp
  init/corpora.cpp
  init/rules.cpp
  launch.cpp
  ranks.cpp
  recipe/changes.cpp
  recipe/data_sections.cpp
  recipe/overrides.cpp
  recipe/recipe.cpp
  recipe/section.cpp
  recipe/training_sections.cpp
  run_folder.cpp
  signals.cpp)
target_link_libraries(tarjuma_launch PUBLIC tarjuma_trainer)
# toml++ as headers alone, since its library prints 0.1 as 0.10000000000000001.
target_include_directories(tarjuma_launch SYSTEM PRIVATE
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(tarjuma_launch PRIVATE TOML_FLOAT_CHARCONV=1)
set_source_files_properties(ranks.cpp
  PROPERTIES COMPILE_DEFINITIONS TARJUMA_MPIRUN="${MPIEXEC_EXECUTABLE}")

foreach(script srun mpirun one-gpu prepare)
  set(path ${PROJECT_SOURCE_DIR}/slurm/${script}.sbatch)
  file(READ ${path} ${script})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endforeach()
configure_file(batch_scripts.h.in batch_scripts.h @ONLY)
target_include_directories(tarjuma_launch PRIVATE ${PROJECT_BINARY_DIR})

add_executable(tarjuma command_line.cpp main.cpp)
target_link_libraries(tarjuma PRIVATE tarjuma_launch CLI11::CLI11)
loads_mpi(tarjuma)
string(REGEX MATCH "^[^,\n]*" mpi "${MPI_CXX_LIBRARY_VERSION_STRING}")
set(libraries "LibTorch ${Torch_VERSION}" "${mpi}" "HDF5 ${HDF5_VERSION}"
  "SentencePiece ${sentencepiece_VERSION}" "ICU ${ICU_VERSION}" "libarchive ${LibArchive_VERSION}"
  "Highway ${hwy_VERSION}" ${cuda_libraries})
list(JOIN libraries ", " libraries)
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS "TARJUMA_VERSION=\"${PROJECT_VERSION}\";TARJUMA_LIBRARIES=\"${libraries}\"")
