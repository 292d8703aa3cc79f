// A copy in the legacy default stream waits for an unrelated kernel in a blocking stream.
#include "example.cuh"

int main() {
  warm_up();
  const cudaStream_t unrelated = make_stream(cudaStreamDefault);
  const float* result = device_array<float>(1);
  float value = 0;
  for (int step = 0; step < 5; ++step) {
    busy_for<<<1, 1, 0, unrelated>>>(20);
    // planted: 100 ms, legacy-stream ordering
    check(cudaMemcpy(&value, result, sizeof value, cudaMemcpyDefault));
  }
}
