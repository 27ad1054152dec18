add_library(tarjuma_support
  activity.cpp checksum.cpp files.cpp progress.cpp random.cpp record.cpp stop.cpp)
target_include_directories(tarjuma_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tarjuma_support
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json spdlog::spdlog Threads::Threads
  PRIVATE PkgConfig::xxhash)
