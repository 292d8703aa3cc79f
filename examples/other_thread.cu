// One thread's pageable download waits for a kernel, and holds up another thread meanwhile.
#include "example.cuh"

int main() {
  warm_up();
  const cudaStream_t busy = make_stream();
  const cudaStream_t idle = make_stream();
  const float* result = device_array<float>(1);
  busy_for<<<1, 1, 0, busy>>>(210);
  std::thread downloader([&] {
    float value = 0;
    check(cudaMemcpyAsync(&value, result, sizeof value, cudaMemcpyDefault, busy));
  });
  host_work(10);
  busy_for<<<1, 1, 0, idle>>>(0);  // planted: 200 ms, held by another thread
  downloader.join();
  check(cudaDeviceSynchronize());
}
