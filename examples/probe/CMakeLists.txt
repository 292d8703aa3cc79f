# project/ is built against an installed stallmap by the tests. This gives the linter its flags.
add_library(example_probe_project OBJECT EXCLUDE_FROM_ALL project/main.cpp)
target_link_libraries(example_probe_project PRIVATE stallmap::probe CUDA::cudart_static)

set(libraries CUDA::cublas CUDA::cufft CUDA::cusolver CUDA::cusparse)
foreach(library IN LISTS libraries)
  if(NOT TARGET ${library})
    message(STATUS "This toolkit has no ${library}: the example library_calls is left out")
    return()
  endif()
endforeach()
stallmap_example(library_calls library_calls.cpp thrust_and_cub.cu)
target_link_libraries(example_library_calls PRIVATE stallmap::probe ${libraries})
