#include "kernels/launch.cuh"
#include "kernels/pattern.hpp"

namespace stallmap::kernels {

__global__ void fill_kernel(std::uint64_t* data, std::size_t words, Pattern pattern) {
  for (std::size_t i = first_index(); i < words; i += grid_size()) data[i] = pattern.word(i);
}

__global__ void compare_kernel(const std::uint64_t* data, std::size_t words, Pattern pattern,
                               Region region, volatile std::uint64_t* wrong) {
  for (std::size_t i = first_index(); i < words; i += grid_size()) {
    if (data[i] == pattern.copied(region, i)) continue;
    *wrong = i;
    return;
  }
}

cudaError_t fill(void* data, std::size_t words, Pattern pattern, cudaStream_t stream) {
  return launch(fill_kernel, blocks_for(words), kBlock, stream, static_cast<std::uint64_t*>(data),
                words, pattern);
}

cudaError_t compare(const void* data, std::size_t words, Pattern pattern, Region region,
                    volatile std::uint64_t* wrong, cudaStream_t stream) {
  return launch(compare_kernel, blocks_for(words), kBlock, stream,
                static_cast<const std::uint64_t*>(data), words, pattern, region, wrong);
}

}  // namespace stallmap::kernels
