cmake_minimum_required(VERSION 3.25)

project(stallmap VERSION 0.1.0 LANGUAGES CXX)
include(cmake/Cuda.cmake)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(CTest)
include(cmake/Dependencies.cmake)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
# GCC 12 sees overlaps in std::string concatenation that are not there.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>")

add_subdirectory(src/core)
add_subdirectory(src/harness)
add_subdirectory(kernels)
add_subdirectory(src/cuda)
add_subdirectory(src/calls)
add_subdirectory(benchmarks)
add_subdirectory(src/cli)

include(cmake/Python.cmake)
include(cmake/Bench.cmake)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
