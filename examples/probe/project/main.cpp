// Probes two "asynchronous" calls. Exits with 0 if the memset does not wait and the download does.
#include <cuda_runtime_api.h>

#include <iostream>
#include <stallmap/probe.hpp>
#include <vector>

int main() {
  std::vector<char> host(4096);
  void* device = nullptr;
  cudaStream_t stream = nullptr;
  // If these fail for want of a GPU, the probe says so.
  cudaMalloc(&device, host.size());
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);

  const auto clear = [&] { cudaMemsetAsync(device, 0, host.size(), stream); };
  const auto download = [&] {
    cudaMemcpyAsync(host.data(), device, host.size(), cudaMemcpyDeviceToHost, stream);
  };
  const stallmap::ProbeResult cleared = stallmap::probe(clear, stream);
  const stallmap::ProbeResult downloaded = stallmap::probe(download, stream);
  std::cout << "memset: " << cleared << "\ndownload: " << downloaded << '\n';
  return cleared.never_waits() && downloaded.waits == stallmap::Waits::stream ? 0 : 1;
}
