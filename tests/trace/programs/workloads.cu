// Queues work in the way that its argument names.
#include <string>
#include <vector>

#include "examples/example.cuh"

struct Large {
  char bytes[32000];
};

__global__ void take(Large) {}

/// Sixty-four copies of 4 KiB in one call. Returns 77 where the toolkit has no such call.
int copy_a_batch([[maybe_unused]] cudaStream_t stream) {
#if CUDART_VERSION >= 13000
  constexpr std::size_t kCopies = 64;
  constexpr std::size_t kBytes = 4096;
  char* host = nullptr;
  check(cudaMallocHost(&host, 2 * kCopies * kBytes));
  char* device = device_array<char>(2 * kCopies * kBytes);
  std::vector<void*> to;
  std::vector<const void*> from;
  for (std::size_t copy = 0; copy < kCopies; ++copy) {
    to.push_back(device + 2 * copy * kBytes);
    from.push_back(host + 2 * copy * kBytes);
  }
  const std::vector<std::size_t> sizes(kCopies, kBytes);
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  std::size_t first = 0;
  check(cudaMemcpyBatchAsync(to.data(), from.data(), sizes.data(), kCopies, &attributes, &first, 1,
                             stream));
  check(cudaStreamSynchronize(stream));
  return 0;
#else
  return 77;
#endif
}

/// Queues `count` of something behind a kernel of 300 ms.
template <class Queue>
void overfill(cudaStream_t stream, int count, Queue queue) {
  queue();
  check(cudaStreamSynchronize(stream));
  busy_for<<<1, 1, 0, stream>>>(300);
  for (int item = 0; item < count; ++item) queue();
  host_work(20);
  check(cudaStreamSynchronize(stream));
}

int main(int argc, char** argv) {
  const std::string workload = argv[1];
  const int amount = argc > 2 ? std::atoi(argv[2]) : 0;
  warm_up();
  const cudaStream_t stream = make_stream();
  if (workload == "batch") return copy_a_batch(stream);
  if (workload == "large-arguments") {
    overfill(stream, 200, [&] { take<<<1, 1, 0, stream>>>(Large{}); });
  } else if (workload == "uploads") {
    const std::vector<char> host(amount);
    char* device = device_array<char>(amount);
    overfill(stream, 80, [&] {
      check(cudaMemcpyAsync(device, host.data(), amount, cudaMemcpyHostToDevice, stream));
    });
  } else if (workload == "seconds") {
    for (int second = 0; second < amount; ++second) {
      busy_for<<<1, 1, 0, stream>>>(5);
      check(cudaStreamSynchronize(stream));
      host_work(995);
    }
  }
}
