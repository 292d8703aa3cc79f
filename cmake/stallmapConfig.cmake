# Read by find_package(stallmap). It needs no CUDA toolkit, and works wherever it is moved.
if(NOT TARGET stallmap::probe)
  get_filename_component(_stallmap_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(stallmap::probe SHARED IMPORTED)
  set_target_properties(stallmap::probe PROPERTIES
    IMPORTED_LOCATION "${_stallmap_prefix}/lib/libstallmap_probe.so"
    IMPORTED_SONAME libstallmap_probe.so
    INTERFACE_INCLUDE_DIRECTORIES "${_stallmap_prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_17)
  unset(_stallmap_prefix)
endif()
