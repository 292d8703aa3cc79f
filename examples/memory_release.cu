// cudaFree waits for a kernel that never touches the memory.
#include "example.cuh"

int main() {
  warm_up();
  const cudaStream_t stream = make_stream();
  device_array<char>(1024);  // keeps the driver's block in use, so that only the wait is planted
  for (int step = 0; step < 5; ++step) {
    char* scratch = device_array<char>(1024);
    busy_for<<<1, 1, 0, stream>>>(20);
    check(cudaFree(scratch));  // planted: 100 ms, release of memory
  }
}
