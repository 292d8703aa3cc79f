option(STALLMAP_SANITIZE "Build all host code under AddressSanitizer and UBSan" OFF)
option(STALLMAP_FUZZ "Build the fuzzers in tests/fuzz, with the sanitizers. Needs Clang" OFF)
if(NOT STALLMAP_SANITIZE AND NOT STALLMAP_FUZZ)
  return()
endif()

# One sanitizer a flag, because nvcc splits at commas.
set(sanitizers -fsanitize=address -fsanitize=undefined -fsanitize=float-cast-overflow)
foreach(flag ${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>${flag}")
endforeach()
add_compile_definitions($<$<COMPILE_LANGUAGE:CXX>:_GLIBCXX_ASSERTIONS>)
add_link_options(${sanitizers})

if(STALLMAP_FUZZ)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fsanitize=fuzzer-no-link>)
  return()
endif()

# The recorder is loaded into other programs, so all must share one runtime.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  message(FATAL_ERROR "STALLMAP_SANITIZE needs GCC, whose sanitizers are shared libraries.")
endif()
# Instrumentation makes GCC see uninitialized values in std::regex.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-maybe-uninitialized>)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so
                OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
# The runtime looks for the C++ library's exception functions only as it starts.
set(STALLMAP_SANITIZER_RUNTIME ${runtime}:libstdc++.so.6)
