add_library(stallmap_core STATIC
  axis.cpp blocking_summary.cpp case.cpp crew.cpp csv.cpp fold.cpp footprint.cpp host_facts.cpp
  host_speed.cpp placement.cpp quiet_core.cpp row.cpp run_store.cpp search.cpp size.cpp
  statistics.cpp summary.cpp sweep.cpp text.cpp verdict.cpp watch.cpp)
target_include_directories(stallmap_core PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(stallmap_core PUBLIC STALLMAP_VERSION="${PROJECT_VERSION}")
target_link_libraries(stallmap_core PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
