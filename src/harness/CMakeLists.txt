# Knows no CUDA, so that tests can drive all of it with families of their own.
add_library(stallmap_harness STATIC
  google_benchmark.cpp interrupt.cpp lookout.cpp measurement.cpp process.cpp progress.cpp
  request.cpp runner.cpp schedule.cpp supervisor.cpp target.cpp visits.cpp worker.cpp)
target_link_libraries(stallmap_harness PUBLIC stallmap_core PRIVATE benchmark::benchmark)
