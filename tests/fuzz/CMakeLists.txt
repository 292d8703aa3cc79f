# Every build declares these sources, so that clang-tidy finds their flags.
set(recordings ${PROJECT_BINARY_DIR}/tests/trace/recordings)
add_library(fuzz_support STATIC EXCLUDE_FROM_ALL entry.cpp replay.cpp)
target_link_libraries(fuzz_support PUBLIC stallmap_schema stallmap_trace)
target_compile_definitions(fuzz_support PRIVATE SAVED_TRACE="${recordings}/other_thread")
add_custom_target(fuzzers)

set(STALLMAP_FUZZ_SECONDS 20 CACHE STRING "How long each fuzzer runs")

# A fuzzer keeps what it learns in NAME/corpus, and an input that fails beside that folder.
function(stallmap_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LONGEST" "TEXTS;FILES")
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  if(NOT STALLMAP_FUZZ)
    return()
  endif()
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  foreach(text IN LISTS arg_TEXTS)
    string(SHA1 seed "${text}")
    file(WRITE ${folder}/corpus/${seed} "${text}")
  endforeach()
  file(MAKE_DIRECTORY ${folder}/corpus)
  if(arg_FILES)
    list(JOIN arg_FILES , seeds)
    set(seeds -seed_inputs=${seeds})
  endif()
  add_test(NAME fuzz.${name} WORKING_DIRECTORY ${folder}
    COMMAND fuzz_${name} corpus ${seeds} -max_len=${arg_LONGEST}
            -max_total_time=${STALLMAP_FUZZ_SECONDS} -timeout=10 -malloc_limit_mb=64
            -len_control=0 -entropic_scale_per_exec_time=1)
  set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz)
endfunction()

add_library(fuzz_elf_seed OBJECT EXCLUDE_FROM_ALL elf_seed.cpp)
target_compile_options(fuzz_elf_seed PRIVATE -fno-sanitize=all)
file(GLOB record_files ${recordings}/*/*.records)
file(GLOB manifests ${recordings}/*/trace.json)

stallmap_fuzzer(size LONGEST 64 TEXTS 4096 28KiB "1.5 MiB" 1GB 0.25tib 18446744073709551615)
stallmap_fuzzer(set LONGEST 1024
  TEXTS "src=host,device\nbytes=28KiB,1.5MiB" "call=launch,copy2d\nbytes=16" "threads=1,4\ncall=sync")
# Short, because the C++ library's demangler can double its output with every ten letters.
stallmap_fuzzer(names LONGEST 128
  TEXTS __cudaMemcpyAsync_ptsz_v7000 _ZN3cub6ReduceISt4pairIfS1_IiiEEEEvPT_S5_
        "(anonymous namespace)::Grid::operator()(int) const [clone .cold]")
stallmap_fuzzer(elf LONGEST 8192 FILES $<TARGET_OBJECTS:fuzz_elf_seed>)
add_dependencies(fuzz_elf fuzz_elf_seed)
stallmap_fuzzer(manifest LONGEST 8192 FILES ${manifests})
# The made-up seed has a window, sleeps and the calls that no recording has.
stallmap_fuzzer(records LONGEST 24576
  FILES ${record_files} ${CMAKE_CURRENT_SOURCE_DIR}/format3.records)
target_sources(fuzz_records PRIVATE record_mutator.cpp)
