// Small pageable uploads behind running kernels return at once, and deserve no blame.
#include <vector>

#include "example.cuh"

int main() {
  warm_up();
  const cudaStream_t stream = make_stream();
  const std::vector<char> host(4096);
  char* device = device_array<char>(host.size());
  for (int step = 0; step < 100; ++step) {
    busy_for<<<1, 1, 0, stream>>>(1);
    check(cudaMemcpyAsync(device, host.data(), host.size(), cudaMemcpyDefault, stream));
  }
  host_work(150);
  check(cudaStreamSynchronize(stream));
}
