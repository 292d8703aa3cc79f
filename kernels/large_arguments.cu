#include "kernels/arguments.cuh"

namespace stallmap::kernels {

const void* large_kernel_taking(std::size_t bytes, bool signals) {
  return kernel_taking<kLargestOnAnyGpu, SIZE_MAX>(bytes, signals);
}

}  // namespace stallmap::kernels
