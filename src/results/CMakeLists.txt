add_library(stallmap_results STATIC fold.cpp row.cpp run_store.cpp sharpness.cpp summary.cpp)
target_link_libraries(stallmap_results PUBLIC stallmap_schema)
