// The first launch from another source file loads its module, which waits for a running kernel.
#include "example.cuh"

__global__ void first_used_late();

int main() {
  warm_up();
  const cudaStream_t busy = make_stream();
  const cudaStream_t idle = make_stream();
  busy_for<<<1, 1, 0, busy>>>(100);
  first_used_late<<<1, 1, 0, idle>>>();  // planted: 100 ms, lazy loading
  host_work(120);
  check(cudaDeviceSynchronize());
}
