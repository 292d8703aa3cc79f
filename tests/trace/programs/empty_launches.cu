// The tracer's worst case. Prints the loop's seconds and the process's peak resident bytes.
#include <sys/resource.h>

#include "examples/example.cuh"

__global__ void empty() {}

int main(int argc, char** argv) {
  const long launches = argc > 1 ? std::atol(argv[1]) : 200'000;
  empty<<<1, 1>>>();
  check(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  for (long launch = 0; launch < launches; ++launch) empty<<<1, 1>>>();
  check(cudaDeviceSynchronize());
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("result %.6f %ld\n", seconds.count(), usage.ru_maxrss * 1024);
}
