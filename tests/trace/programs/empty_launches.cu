// The tracer's worst case: empty_launches COUNT [KERNELS_IN_A_GRAPH [PAUSE_MS]]. Launches that many
// empty kernels, singly or in graphs. Prints the loop's seconds and the peak resident bytes.
#include <sys/resource.h>

#include "examples/example.cuh"

__global__ void empty() {}

cudaGraphExec_t graph_of(long kernels, cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (long kernel = 0; kernel < kernels; ++kernel) empty<<<1, 1, 0, stream>>>();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  check(cudaGraphLaunch(executable, stream));
  return executable;
}

int main(int argc, char** argv) {
  const long launches = argc > 1 ? std::atol(argv[1]) : 200'000;
  const long in_graph = argc > 2 ? std::atol(argv[2]) : 0;
  empty<<<1, 1>>>();
  const cudaStream_t stream = in_graph > 0 ? make_stream() : nullptr;
  const cudaGraphExec_t graph = in_graph > 0 ? graph_of(in_graph, stream) : nullptr;
  check(cudaDeviceSynchronize());
  if (argc > 3) host_work(std::atoi(argv[3]));
  const auto start = std::chrono::steady_clock::now();
  if (graph == nullptr) {
    for (long launch = 0; launch < launches; ++launch) empty<<<1, 1>>>();
  } else {
    for (long done = 0; done < launches; done += in_graph) check(cudaGraphLaunch(graph, stream));
  }
  check(cudaDeviceSynchronize());
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("result %.6f %ld\n", seconds.count(), usage.ru_maxrss * 1024);
}
