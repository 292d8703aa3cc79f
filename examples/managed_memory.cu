// Pages move to the GPU and back with no copy in the source.
#include <algorithm>
#include <numeric>

#include "example.cuh"

__global__ void increment(int* values) { ++values[blockIdx.x * blockDim.x + threadIdx.x]; }

int main() {
  constexpr int kCount = 1 << 20;
  int* values = nullptr;
  check(cudaMallocManaged(&values, kCount * sizeof(int)));
  std::fill_n(values, kCount, 0);
  increment<<<kCount / 256, 256>>>(values);
  check(cudaDeviceSynchronize());
  const int sum = std::accumulate(values, values + kCount, 0);
  check(cudaFree(values));
  return sum == kCount ? 0 : 1;
}
