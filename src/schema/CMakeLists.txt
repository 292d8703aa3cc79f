add_library(stallmap_schema STATIC axis.cpp case.cpp sweep.cpp)
target_link_libraries(stallmap_schema PUBLIC stallmap_support)
