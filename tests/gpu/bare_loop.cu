#include <chrono>

#include "tests/gpu/bare_loop.hpp"

namespace stallmap {

using Clock = std::chrono::steady_clock;

__global__ void bare_kernel() {}

static double us_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

std::vector<double> time_bare_launches(int count, cudaStream_t stream) {
  std::vector<double> times(count);
  for (double& time : times) {
    const auto start = Clock::now();
    bare_kernel<<<1, 1, 0, stream>>>();
    time = us_since(start);
    cudaStreamSynchronize(stream);
  }
  return times;
}

double time_bare_burst(int count, cudaStream_t stream) {
  const auto start = Clock::now();
  for (int i = 0; i < count; ++i) bare_kernel<<<1, 1, 0, stream>>>();
  cudaStreamSynchronize(stream);
  return us_since(start);
}

}  // namespace stallmap
