add_library(stallmap_calls STATIC allocations.cpp catalogue.cpp controls.cpp copies.cpp work.cpp)
target_link_libraries(stallmap_calls PUBLIC stallmap_gate stallmap_host stallmap_schema)
