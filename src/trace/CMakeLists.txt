# The binary finds the recorder here, relative to its own folder, built or installed.
set(recorder_folder lib/stallmap)

add_library(stallmap_trace_format STATIC format/names.cpp)
target_include_directories(stallmap_trace_format PUBLIC ${PROJECT_SOURCE_DIR}/src)

# Knows nothing of CUDA or CUPTI.
add_library(stallmap_trace STATIC
  analysis/analysis.cpp analysis/copies.cpp
  analysis/diagnosis.cpp analysis/findings.cpp analysis/name_cache.cpp
  analysis/inventory.cpp analysis/notes.cpp analysis/place.cpp analysis/waits.cpp
  analysis/work_index.cpp launch/injection.cpp launch/program.cpp launch/self_trace.cpp
  output/advice.cpp
  output/summary.cpp output/tables.cpp output/timeline.cpp output/trace_folder.cpp
  output/wording.cpp saved/elf_file.cpp saved/manifest.cpp saved/printable.cpp
  saved/process.cpp saved/read_process.cpp saved/symbols.cpp)
target_compile_definitions(stallmap_trace PRIVATE
  STALLMAP_RECORDER="../${recorder_folder}/libstallmap_recorder.so")
target_link_libraries(stallmap_trace PUBLIC stallmap_support stallmap_trace_format ${CMAKE_DL_LIBS})

# The part of the recorder that needs no CUPTI, and so is tested without a GPU.
add_library(stallmap_record_writer OBJECT recorder/nvtx_ranges.cpp recorder/origin.cpp
  recorder/python_frames.cpp recorder/record_file.cpp)
target_include_directories(stallmap_record_writer SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(stallmap_record_writer PUBLIC
  stallmap_trace_format Threads::Threads ${CMAKE_DL_LIBS})

if(NOT TARGET CUDA::cupti)
  message(WARNING "This CUDA toolkit has no CUPTI: `stallmap trace` will only replay")
  return()
endif()

add_library(stallmap_recorder MODULE
  recorder/activities.cpp recorder/call_recorder.cpp recorder/injection.cpp)
target_link_libraries(stallmap_recorder PRIVATE stallmap_record_writer CUDA::cupti)
# It lives inside other people's programs, so it brings its own C++ library, exports only its
# entry points, and is never unloaded.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/recorder/exports.map)
target_link_options(stallmap_recorder PRIVATE
  -static-libstdc++ LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(stallmap_recorder PROPERTIES
  LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${recorder_folder}
  INSTALL_RPATH "/usr/local/cuda/lib64;/usr/local/cuda/extras/CUPTI/lib64"
  INSTALL_RPATH_USE_LINK_PATH ON
  BUILD_WITH_INSTALL_RPATH ON)
add_dependencies(stallmap_trace stallmap_recorder)
install(TARGETS stallmap_recorder LIBRARY DESTINATION ${STALLMAP_INSTALL_ROOT}/${recorder_folder})
