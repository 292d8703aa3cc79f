// A profiler charges the kernels' time to cudaMemcpy, which copies for only microseconds.
#include "example.cuh"

int main() {
  warm_up();
  const float* result = device_array<float>(1);
  float value = 0;
  for (int step = 0; step < 5; ++step) {
    busy_for<<<1, 1>>>(20);
    check(cudaMemcpy(&value, result, 4, cudaMemcpyDefault));  // planted: 100 ms, synchronous copy
  }
}
