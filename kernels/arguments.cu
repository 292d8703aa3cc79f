#include <cuda_runtime.h>

#include "kernels/arguments.cuh"

namespace stallmap::kernels {

static Arguments<kArgumentSizes.back()> argument_list;

// For the kernel that has no argument to find its flag in.
__constant__ volatile std::uint64_t* signal_flag;

__global__ void empty_kernel() {}
__global__ void signal_kernel() { *signal_flag = 1; }

static const void* find_kernel(std::size_t bytes, bool signals) {
  if (bytes == 0) return reinterpret_cast<const void*>(signals ? signal_kernel : empty_kernel);
  return bytes > kLargestOnAnyGpu ? large_kernel_taking(bytes, signals)
                                  : kernel_taking<0, kLargestOnAnyGpu>(bytes, signals);
}

static cudaError_t launch_one(std::size_t bytes, bool signals, cudaStream_t stream) {
  void* pointers[] = {&argument_list};
  const cudaError_t error =
      cudaLaunchKernel(find_kernel(bytes, signals), 1, 1, pointers, 0, stream);
  const bool gpu_too_old = bytes > kLargestOnAnyGpu && error == cudaErrorNoKernelImageForDevice;
  return gpu_too_old ? cudaErrorNotSupported : error;
}

cudaError_t empty(std::size_t argument_bytes, cudaStream_t stream) {
  return launch_one(argument_bytes, false, stream);
}

cudaError_t signal(std::size_t argument_bytes, cudaStream_t stream) {
  return launch_one(argument_bytes, true, stream);
}

cudaError_t aim_signal(volatile std::uint64_t* flag) {
  argument_list.flag = flag;
  return cudaMemcpyToSymbol(signal_flag, &flag, sizeof flag);
}

}  // namespace stallmap::kernels
