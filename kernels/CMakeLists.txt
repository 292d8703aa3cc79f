add_library(stallmap_kernel_headers INTERFACE)
target_include_directories(stallmap_kernel_headers INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(stallmap_kernel_headers INTERFACE CUDA::cudart_static)

add_library(stallmap_kernels STATIC arguments.cu copy.cu pattern.cu spin.cu symbol.cu)
target_link_libraries(stallmap_kernels PUBLIC stallmap_kernel_headers)

# Kernels with over 4 KiB of arguments do not compile for GPUs before Volta.
add_library(stallmap_large_arguments OBJECT large_arguments.cu)
target_link_libraries(stallmap_large_arguments PRIVATE stallmap_kernel_headers)
target_sources(stallmap_kernels PRIVATE $<TARGET_OBJECTS:stallmap_large_arguments>)
set(from_volta ${CMAKE_CUDA_ARCHITECTURES})
list(FILTER from_volta EXCLUDE REGEX "^[56][0-9](-|$)")
if(NOT from_volta)
  set(from_volta 70)
endif()
set_target_properties(stallmap_large_arguments PROPERTIES CUDA_ARCHITECTURES "${from_volta}")

# One module for each first-use kernel, so that using one loads nothing of another.
foreach(use plain sibling graph beside_copies stack print allocate)
  add_library(stallmap_first_${use} OBJECT first_use.cu)
  target_compile_definitions(stallmap_first_${use} PRIVATE STALLMAP_FIRST_USE=${use})
  target_link_libraries(stallmap_first_${use} PRIVATE stallmap_kernel_headers)
  target_sources(stallmap_kernels PRIVATE $<TARGET_OBJECTS:stallmap_first_${use}>)
endforeach()
