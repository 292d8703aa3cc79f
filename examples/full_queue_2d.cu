// One device-to-device cudaMemcpy2DAsync among many spikes: the one that finds the queue full.
#include "example.cuh"

int main() {
  warm_up();
  const cudaStream_t stream = make_stream();
  const char* from = device_array<char>(65536);
  char* to = device_array<char>(65536);
  busy_for<<<1, 1, 0, stream>>>(300);
  for (int copy = 0; copy < 1200; ++copy) {
    // planted: 300 ms, full queue
    check(cudaMemcpy2DAsync(to, 1024, from, 1024, 512, 64, cudaMemcpyDeviceToDevice, stream));
  }
  host_work(20);
  check(cudaStreamSynchronize(stream));
}
