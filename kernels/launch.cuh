#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <tuple>

namespace stallmap::kernels {

constexpr unsigned kBlock = 256;

// One cudaLaunchKernel and no other call, since launches are timed.
template <class... Parameters, class... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, cudaStream_t stream,
                   Arguments... arguments) {
  std::tuple<Parameters...> values(arguments...);
  return std::apply(
      [&](auto&... value) {
        void* pointers[] = {&value..., nullptr};
        return cudaLaunchKernel(reinterpret_cast<const void*>(kernel), blocks, threads, pointers, 0,
                                stream);
      },
      values);
}

// Enough blocks for one item a thread, up to a number that any GPU works through in a few waves.
inline unsigned blocks_for(std::size_t items) {
  const std::size_t blocks = items / kBlock + 1;
  return static_cast<unsigned>(blocks < 8192 ? blocks : 8192);
}

__device__ inline std::uint64_t nanoseconds() {
  std::uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__device__ inline std::size_t first_index() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline std::size_t grid_size() { return std::size_t{gridDim.x} * blockDim.x; }

}  // namespace stallmap::kernels
