// Waits that no list of synchronizing calls holds, and a loop for windows. Its argument names one.
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <map>
#include <string>

#include "examples/example.cuh"

// Their header is in a package that small installations of the toolkit leave out.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

namespace {

constexpr int kTimes = 5;
constexpr const char* kEmptyModule =
    ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry nothing() { ret; }\n";

cudaStream_t working;
cudaStream_t idle;

void check_driver(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "CUDA failed with error %d\n", result);
  std::exit(2);
}

void modules() {
  // The first load also starts the driver's compiler, which can outlast the kernel.
  CUmodule module = nullptr;
  check_driver(cuModuleLoadData(&module, kEmptyModule));
  for (int time = 0; time < kTimes; ++time) {
    busy_for<<<1, 1, 0, working>>>(20);
    check_driver(cuModuleLoadData(&module, kEmptyModule));
    busy_for<<<1, 1, 0, working>>>(20);
    check_driver(cuModuleUnload(module));
  }
}

void polling() {
  cudaEvent_t done = nullptr;
  check(cudaEventCreate(&done));
  for (int time = 0; time < kTimes; ++time) {
    busy_for<<<1, 1, 0, working>>>(20);
    while (cudaStreamQuery(working) == cudaErrorNotReady) continue;
    busy_for<<<1, 1, 0, working>>>(20);
    check(cudaEventRecord(done, working));
    while (cudaEventQuery(done) == cudaErrorNotReady) usleep(100);
  }
}

void CUDART_CB slow_function(void*) { host_work(21); }
void CUDART_CB quick_function(void*) {}

void host_functions() {
  for (int time = 0; time < kTimes; ++time) {
    check(cudaLaunchHostFunc(working, slow_function, nullptr));
    host_work(1);
    check(cudaLaunchHostFunc(idle, quick_function, nullptr));
    busy_for<<<1, 1, 0, idle>>>(0);
    check(cudaStreamSynchronize(idle));
    check(cudaDeviceSynchronize());
  }
}

void trimming() {
  for (int time = 0; time < 20; ++time) {
    void* scratch = nullptr;
    check(cudaMallocAsync(&scratch, 1 << 30, working));
    busy_for<<<1, 1, 0, working>>>(0);
    check(cudaFreeAsync(scratch, working));
    check(cudaStreamSynchronize(working));
  }
}

/// None of these releases waits, and a context's event does. The queries are there to be counted.
void releases() {
  cudaEvent_t done = nullptr;
  CUcontext context = nullptr;
  check(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
  check_driver(cuCtxGetCurrent(&context));
  for (int time = 0; time < kTimes; ++time) {
    void* scratch = nullptr;
    cudaPointerAttributes attributes{};
    check(cudaMallocAsync(&scratch, 1024, idle));
    check(cudaPointerGetAttributes(&attributes, scratch));
    busy_for<<<1, 1, 0, working>>>(20);
    check(cudaFree(nullptr));
    check(cudaFree(scratch));
#if CUDA_VERSION >= 12050
    check_driver(cuCtxRecordEvent(context, done));
#else
    check(cudaEventRecord(done, working));
#endif
    check(cudaEventSynchronize(done));
    host_work(10);
  }
}

cudaGraph_t graph_of(int kernels, unsigned milliseconds) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(working, cudaStreamCaptureModeGlobal));
  for (int kernel = 0; kernel < kernels; ++kernel) busy_for<<<1, 1, 0, working>>>(milliseconds);
  check(cudaStreamEndCapture(working, &graph));
  return graph;
}

void new_graphs() {
  const cudaGraph_t graph = graph_of(2000, 0);
  for (int time = 0; time < kTimes; ++time) {
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    for (int launch = 0; launch < 3; ++launch) {
      check(cudaGraphLaunch(executable, working));
      check(cudaStreamSynchronize(working));
    }
    check(cudaGraphExecDestroy(executable));
  }
}

/// Steps of 10 ms, until the file `stop` appears or for 30 s. Steps 50 to 69 are marked.
void serve(cudaGraphExec_t graph) {
  for (int step = 0; step < 3000 && (step < 100 || access("stop", F_OK) != 0); ++step) {
    const bool is_marked = step >= 50 && step < 70;
    if (step == 50) check(cudaProfilerStart());
    nvtxRangePushA(is_marked ? "marked" : "plain");
    if (graph == nullptr) {
      busy_for<<<1, 1, 0, working>>>(6);
    } else {
      check(cudaGraphLaunch(graph, working));
    }
    check(cudaStreamSynchronize(working));
    host_work(4);
    nvtxRangePop();
    if (step == 69) check(cudaProfilerStop());
  }
}

void serving() { serve(nullptr); }

/// Its graph is made, and first launched, before the window opens.
void serving_graph() {
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, graph_of(3, 2), 0));
  serve(executable);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> parts{{"modules", modules},
                                                {"polling", polling},
                                                {"host-functions", host_functions},
                                                {"trimming", trimming},
                                                {"releases", releases},
                                                {"new-graphs", new_graphs},
                                                {"serving", serving},
                                                {"serving-graph", serving_graph}};
  if (argc != 2 || parts.count(argv[1]) == 0) {
    std::fputs("Give the name of a wait\n", stderr);
    return 2;
  }
  working = make_stream();
  idle = make_stream();
  warm_up();
  parts.at(argv[1])();
  check(cudaDeviceSynchronize());
}
