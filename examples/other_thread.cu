// One thread's cudaFree waits for a kernel, and holds up another thread's launch meanwhile.
#include "example.cuh"

int main() {
  warm_up();
  const cudaStream_t busy = make_stream();
  const cudaStream_t idle = make_stream();
  char* scratch = device_array<char>(1024);
  busy_for<<<1, 1, 0, busy>>>(210);
  std::thread other([&] { check(cudaFree(scratch)); });
  host_work(10);
  busy_for<<<1, 1, 0, idle>>>(0);  // planted: 200 ms, held by another thread
  other.join();
  check(cudaDeviceSynchronize());
}
