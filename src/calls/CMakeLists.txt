add_library(stallmap_calls STATIC
  allocations.cpp catalogue.cpp controls.cpp copies.cpp cures.cpp neighbours.cpp waiting.cpp work.cpp)
target_link_libraries(stallmap_calls PUBLIC stallmap_cuda stallmap_harness)
