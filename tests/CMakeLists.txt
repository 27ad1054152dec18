find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(tarjuma_tests
  comm/communicator_test.cpp
  comm/watchdog_test.cpp
  datasets/factors_test.cpp
  datasets/masking_test.cpp
  datasets/pairs_test.cpp
  datasets/prepare_test.cpp
  datasets/sampler_test.cpp
  datasets/shards_test.cpp
  datasets/tables_test.cpp
  datasets/text_test.cpp
  datasets/vocabulary_test.cpp
  end_to_end/commands_test.cpp
  end_to_end/damage_test.cpp
  end_to_end/devices_test.cpp
  end_to_end/factored_test.cpp
  end_to_end/init_test.cpp
  end_to_end/manual_test.cpp
  end_to_end/methods_test.cpp
  end_to_end/network_test.cpp
  end_to_end/outputs_test.cpp
  end_to_end/ranks_test.cpp
  end_to_end/resume_test.cpp
  end_to_end/score_test.cpp
  end_to_end/slurm_test.cpp
  end_to_end/stopping_test.cpp
  end_to_end/training_test.cpp
  end_to_end/translate_test.cpp
  helpers/devices.cpp
  helpers/fixtures.cpp
  helpers/host_kernels.cpp
  helpers/program.cpp
  helpers/reference.cpp
  launch/cores_test.cpp
  launch/fuzz_test.cpp
  launch/recipe_test.cpp
  support/support_test.cpp
  trainer/devices_test.cpp
  trainer/kernels_test.cpp
  trainer/learner_test.cpp
  trainer/loop_test.cpp
  trainer/model_test.cpp
  trainer/muon_test.cpp
  trainer/search_test.cpp)
target_link_libraries(tarjuma_tests PRIVATE
  tarjuma_launch GTest::gmock GTest::gtest_main HighFive::HighFive ICU::uc LibArchive::LibArchive
  PkgConfig::re2 PkgConfig::sentencepiece)
target_compile_definitions(tarjuma_tests PRIVATE TARJUMA_SOURCE="${PROJECT_SOURCE_DIR}")
add_dependencies(tarjuma_tests tarjuma)
loads_mpi(tarjuma_tests)
# Tests run side by side, so their idle threads must not spin.
gtest_discover_tests(tarjuma_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES TIMEOUT 600 ENVIRONMENT OMP_WAIT_POLICY=passive)

add_executable(tarjuma_logits EXCLUDE_FROM_ALL logits.cpp)
target_link_libraries(tarjuma_logits PRIVATE tarjuma_launch)

add_test(NAME AcrossThreeRanks COMMAND ${MPIEXEC_EXECUTABLE} -np 3 --host localhost:3
  --oversubscribe --allow-run-as-root --mca pml ob1 --mca btl self,vader
  $<TARGET_FILE:tarjuma_tests> --gtest_filter=*AcrossRanks*)
set_tests_properties(AcrossThreeRanks PROPERTIES TIMEOUT 600 ENVIRONMENT OMP_WAIT_POLICY=passive)
