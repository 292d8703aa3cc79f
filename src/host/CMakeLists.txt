add_library(stallmap_host STATIC
  footprint.cpp host_controls.cpp host_facts.cpp placement.cpp quiet_core.cpp)
target_link_libraries(stallmap_host PUBLIC stallmap_support)
