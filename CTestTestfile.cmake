# Lets `ctest -L bench` work from the checkout's root, where it would otherwise find nothing and pass.
if(NOT EXISTS build/CTestTestfile.cmake)
  message(FATAL_ERROR "Nothing is built yet. Run: cmake --workflow --preset bench")
endif()
subdirs(build)
