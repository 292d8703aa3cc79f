add_library(stallmap_calls STATIC
  allocations.cpp array_copies.cpp arrays.cpp call.cpp catalogue.cpp contexts.cpp controls.cpp
  copies.cpp entry.cpp graph_scene.cpp graph_updates.cpp graphs.cpp managed.cpp memsets.cpp
  modules.cpp more_allocations.cpp more_copies.cpp more_launches.cpp more_streams.cpp pools.cpp
  settings.cpp sharing.cpp stream_memory.cpp virtual_memory.cpp work.cpp)
target_link_libraries(stallmap_calls PUBLIC stallmap_gate stallmap_harness stallmap_host stallmap_schema)
# Deprecated functions are measured too.
target_compile_definitions(stallmap_calls PRIVATE CUDA_ENABLE_DEPRECATED)
