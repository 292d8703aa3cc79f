# All of the probe but `open_streams`. It makes no CUDA call, so tests give it streams of their own.
add_library(stallmap_probe_rules OBJECT
  bystanders.cpp entry.cpp judge.cpp python_entry.cpp signal_filter.cpp trials.cpp wording.cpp)
target_include_directories(stallmap_probe_rules PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(stallmap_probe_rules PUBLIC stallmap_gate ${CMAKE_DL_LIBS})

# It lives inside other people's programs, so it brings its own C++ library and CUDA runtime,
# exports only its entry points, and is never unloaded.
add_library(stallmap_probe SHARED cuda_streams.cpp)
add_library(stallmap::probe ALIAS stallmap_probe)
target_include_directories(stallmap_probe INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(stallmap_probe PRIVATE stallmap_probe_rules)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(stallmap_probe PRIVATE
  -static-libstdc++ LINKER:--version-script=${exports},-z,nodelete,-z,defs,--as-needed,--gc-sections)
set_target_properties(stallmap_probe PROPERTIES
  LINK_DEPENDS ${exports} SKIP_BUILD_RPATH ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
