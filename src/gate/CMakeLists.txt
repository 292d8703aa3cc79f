# Works in the caller's current context, and knows nothing of the harness or of a Rig.
add_library(stallmap_gate STATIC hold.cpp kernel.cu trial.cpp verdict.cpp waits_for.cpp watcher.cpp)
target_link_libraries(stallmap_gate PUBLIC stallmap_cuda)
