# Each library is the system's copy when there is one, else a pinned download.
include(FetchContent)

find_package(Threads REQUIRED)

function(stallmap_need package minimum repository tag)
  find_package(${package} ${minimum} CONFIG QUIET GLOBAL)
  if(NOT ${package}_FOUND)
    message(STATUS "${package} ${minimum} or later is not installed: downloading ${tag}")
    FetchContent_Declare(${package} SYSTEM
      GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON)
    FetchContent_MakeAvailable(${package})
  endif()
endfunction()

set(BENCHMARK_ENABLE_TESTING OFF CACHE BOOL "")
set(BENCHMARK_ENABLE_INSTALL OFF CACHE BOOL "")
set(BENCHMARK_ENABLE_WERROR OFF CACHE BOOL "")
set(FMT_INSTALL OFF CACHE BOOL "")
set(INSTALL_GTEST OFF CACHE BOOL "")

stallmap_need(benchmark 1.7.1 google/benchmark v1.8.3)
stallmap_need(fmt 9.1 fmtlib/fmt 10.2.1)
stallmap_need(CLI11 2.1 CLIUtils/CLI11 v2.4.2)
stallmap_need(nlohmann_json 3.11 nlohmann/json v3.11.3)
if(BUILD_TESTING)
  stallmap_need(GTest 1.12 google/googletest v1.14.0)
endif()
