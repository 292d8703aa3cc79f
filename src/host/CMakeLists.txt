add_library(stallmap_host STATIC
  activity.cpp busy_host.cpp driver_library.cpp footprint.cpp host_controls.cpp host_facts.cpp limits.cpp
  placement.cpp quiet_core.cpp work_counter.cpp)
target_link_libraries(stallmap_host PUBLIC stallmap_support)
