# Knows no CUDA, so that tests can drive all of it with families of their own.
add_library(stallmap_harness STATIC
  counting.cpp disturbance_monitor.cpp google_benchmark.cpp interrupt.cpp measurement.cpp paired_spread.cpp
  family_runner.cpp link_watch.cpp process.cpp progress.cpp request.cpp room.cpp rounds.cpp
  runner.cpp schedule.cpp supervisor.cpp target.cpp visits.cpp worker.cpp)
target_link_libraries(stallmap_harness PUBLIC stallmap_host stallmap_results
                                       PRIVATE benchmark::benchmark)
