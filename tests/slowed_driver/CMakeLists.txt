add_library(slowed_driver MODULE slowed_driver.cpp)
set_target_properties(slowed_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# The loader runs it before a sanitizer's runtime is there.
target_compile_options(slowed_driver PRIVATE -fno-sanitize=all)
target_link_options(slowed_driver PRIVATE -fno-sanitize=all)
