#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include "tests/probe/per_thread.hpp"

stallmap::ProbeResult probe_per_thread(const std::function<void()>& callable) {
  return stallmap::probe(callable);
}
