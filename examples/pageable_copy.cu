// cudaMemcpyAsync on a stream of its own still waits, because the destination is not pinned.
#include <vector>

#include "example.cuh"

int main() {
  warm_up();
  const cudaStream_t stream = make_stream();
  std::vector<char> host(65536);
  const char* device = device_array<char>(host.size());
  for (int step = 0; step < 5; ++step) {
    busy_for<<<1, 1, 0, stream>>>(20);
    // planted: 100 ms, pageable copy
    check(cudaMemcpyAsync(host.data(), device, host.size(), cudaMemcpyDefault, stream));
  }
}
