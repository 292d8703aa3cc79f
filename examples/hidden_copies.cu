// This source has no copy, memset or launch of a reduction, yet a profile shows them all: Thrust
// makes them. The launch with 4,000 bytes of arguments makes none.
#include <thrust/device_vector.h>
#include <thrust/reduce.h>

#include "example.cuh"

struct Table {
  float entries[1000];
};

__global__ void look_up(Table table, float* result) { *result = table.entries[999]; }

[[gnu::noinline]] float total(const thrust::device_vector<float>& values) {
  return thrust::reduce(values.begin(), values.end());
}

int main() {
  thrust::device_vector<float> values(1024);
  float sum = 0;
  for (int step = 0; step < 7; ++step) {
    values[1] = 1;
    look_up<<<1, 1>>>(Table{}, values.data().get());
    sum += total(values);
  }
  for (int step = 0; step < 3; ++step) sum += thrust::reduce(values.begin(), values.end());
  return sum == 10 ? 0 : 1;
}
