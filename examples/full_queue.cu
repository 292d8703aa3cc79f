// Launches are asynchronous until the queue behind a long kernel is full.
#include "example.cuh"

int main() {
  warm_up();
  const cudaStream_t stream = make_stream();
  busy_for<<<1, 1, 0, stream>>>(300);
  for (int launch = 0; launch < 1200; ++launch) {
    busy_for<<<1, 1, 0, stream>>>(0);  // planted: 300 ms, full queue
  }
  host_work(20);
  check(cudaStreamSynchronize(stream));
}
