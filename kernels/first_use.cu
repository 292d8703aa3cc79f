#include <cstdint>
#include <cstdio>

#include "kernels/first_use.hpp"

namespace stallmap::kernels {

template <FirstUse Use>
__global__ void first_kernel(volatile std::uint64_t* worked) {
  if constexpr (Use == FirstUse::stack) {
    volatile unsigned char frame[kFirstUseStackBytes];
    // An index that the compiler cannot know keeps the whole frame.
    frame[threadIdx.x] = 1;
    *worked = frame[blockIdx.x];
  } else if constexpr (Use == FirstUse::print) {
    *worked = printf("%u\n", threadIdx.x) >= 0 ? 1 : 0;
  } else if constexpr (Use == FirstUse::allocate) {
    auto* block = static_cast<volatile unsigned char*>(malloc(64));
    if (block == nullptr) return;
    *block = 1;
    *worked = *block;
    free(const_cast<unsigned char*>(block));
  } else {
    *worked = 1;
  }
}

static __global__ void elder_kernel() {}

template <>
const void* first_use_kernel<FirstUse::STALLMAP_FIRST_USE>() {
  if (cudaFuncAttributes attributes;
      FirstUse::STALLMAP_FIRST_USE == FirstUse::sibling &&
      cudaFuncGetAttributes(&attributes, elder_kernel) != cudaSuccess) {
    return nullptr;
  }
  return reinterpret_cast<const void*>(first_kernel<FirstUse::STALLMAP_FIRST_USE>);
}

}  // namespace stallmap::kernels
