#pragma once

#include "kernels/arguments.hpp"

namespace stallmap::kernels {

/// What any GPU takes. Larger argument lists need Volta, so they are a module of their own.
constexpr std::size_t kLargestOnAnyGpu = 4096;

template <std::size_t Bytes>
struct Arguments {
  volatile std::uint64_t* flag;
  char rest[Bytes - sizeof(flag)];
};

template <bool Signals, std::size_t Bytes>
__global__ void arguments_kernel(Arguments<Bytes> arguments) {
  if (Signals) *arguments.flag = 1;
}

/// Compiles the kernels for those of kArgumentSizes above `Above` and up to `Most`.
template <std::size_t Above, std::size_t Most, std::size_t Index = 0>
const void* kernel_taking(std::size_t bytes, bool signals) {
  if constexpr (Index < kArgumentSizes.size()) {
    constexpr std::size_t kBytes = kArgumentSizes[Index];
    if constexpr (kBytes > Above && kBytes <= Most) {
      if (bytes == kBytes) {
        return signals ? reinterpret_cast<const void*>(arguments_kernel<true, kBytes>)
                       : reinterpret_cast<const void*>(arguments_kernel<false, kBytes>);
      }
    }
    return kernel_taking<Above, Most, Index + 1>(bytes, signals);
  } else {
    return nullptr;
  }
}

const void* large_kernel_taking(std::size_t bytes, bool signals);

}  // namespace stallmap::kernels
