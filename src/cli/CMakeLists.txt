add_library(stallmap_cli STATIC app.cpp last_words.cpp list_command.cpp run_command.cpp trace_command.cpp)
target_link_libraries(stallmap_cli PUBLIC stallmap_harness PRIVATE stallmap_trace CLI11::CLI11)

add_executable(stallmap main.cpp)
target_link_libraries(stallmap PRIVATE stallmap_cli stallmap_benchmarks)
