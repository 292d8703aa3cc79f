// The host waits for every step, although it needs no result.
#include <nvtx3/nvToolsExt.h>

#include "example.cuh"

int main() {
  warm_up();
  const cudaStream_t stream = make_stream();
  for (int step = 0; step < 5; ++step) {
    nvtxRangePushA("step");
    busy_for<<<1, 1, 0, stream>>>(20);
    check(cudaStreamSynchronize(stream));  // planted: 100 ms, explicit synchronization
    nvtxRangePop();
  }
}
