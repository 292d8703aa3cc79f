// A synchronous copy behind a kernel, with no CUDA runtime in the program.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>

namespace {

constexpr const char* kBusyFor20Milliseconds = R"(
.version 7.0
.target sm_50
.address_size 64
.visible .entry busy_for() {
  .reg .u64 now, end;
  .reg .pred busy;
  mov.u64 end, %globaltimer;
  add.u64 end, end, 20000000;
again:
  mov.u64 now, %globaltimer;
  setp.lt.u64 busy, now, end;
  @busy bra again;
  ret;
})";

void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "CUDA failed with error %d\n", result);
  std::exit(2);
}

}  // namespace

int main() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUdeviceptr result = 0;
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  check(cuModuleLoadData(&module, kBusyFor20Milliseconds));
  check(cuModuleGetFunction(&kernel, module, "busy_for"));
  float value = 0;
  check(cuMemAlloc(&result, sizeof value));
  for (int step = 0; step < 5; ++step) {
    check(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    check(cuMemcpyDtoH(&value, result, sizeof value));  // planted: 100 ms, synchronous copy
  }
}
