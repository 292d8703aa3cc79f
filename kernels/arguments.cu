#include "kernels/arguments.hpp"
#include "kernels/launch.cuh"

namespace stallmap::kernels {

// Not an argument, so that a kernel with none can signal too.
__constant__ volatile std::uint64_t* signal_flag;

template <std::size_t Bytes>
struct Arguments {
  char bytes[Bytes];
};

template <bool Signals, class... Parameters>
__global__ void empty_kernel(Parameters...) {
  if (Signals) *signal_flag = 1;
}

template <bool Signals, std::size_t Index = 1>
static const void* kernel_taking(std::size_t bytes) {
  if (bytes == 0) return reinterpret_cast<const void*>(empty_kernel<Signals>);
  if constexpr (Index < kArgumentSizes.size()) {
    constexpr std::size_t kBytes = kArgumentSizes[Index];
    if (bytes != kBytes) return kernel_taking<Signals, Index + 1>(bytes);
    return reinterpret_cast<const void*>(empty_kernel<Signals, Arguments<kBytes>>);
  } else {
    return nullptr;
  }
}

static cudaError_t launch_one(const void* kernel, cudaStream_t stream) {
  static Arguments<kArgumentSizes.back()> arguments;
  void* pointers[] = {&arguments};
  return cudaLaunchKernel(kernel, 1, 1, pointers, 0, stream);
}

cudaError_t empty(std::size_t argument_bytes, cudaStream_t stream) {
  return launch_one(kernel_taking<false>(argument_bytes), stream);
}

cudaError_t signal(std::size_t argument_bytes, cudaStream_t stream) {
  return launch_one(kernel_taking<true>(argument_bytes), stream);
}

cudaError_t aim_signal(volatile std::uint64_t* flag) {
  return cudaMemcpyToSymbol(signal_flag, &flag, sizeof flag);
}

}  // namespace stallmap::kernels
