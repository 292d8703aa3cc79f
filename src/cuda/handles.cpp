#include "cuda/handles.hpp"

#include "cuda/check.hpp"

namespace stallmap {

Stream make_stream(unsigned flags, int priority) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, flags, priority));
  return Stream(stream);
}

Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags));
  return Event(event);
}

void DeviceTimer::start(cudaStream_t stream) const {
  check(cudaEventRecord(before_.get(), stream));
}

void DeviceTimer::stop(cudaStream_t stream) const { check(cudaEventRecord(after_.get(), stream)); }

double DeviceTimer::us() const {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, before_.get(), after_.get()));
  return milliseconds * 1e3;
}

Graph capture(const std::function<void(cudaStream_t)>& record) {
  const Stream stream = make_stream();
  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeRelaxed));
  record(stream.get());
  cudaGraph_t captured = nullptr;
  check(cudaStreamEndCapture(stream.get(), &captured));
  const std::unique_ptr<CUgraph_st, Destroyer<cudaGraphDestroy>> owner(captured);
  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiate(&graph, captured, 0));
  return Graph(graph);
}

}  // namespace stallmap
