#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>

namespace stallmap::kernels {

/// An argument list's size is fixed when its kernel is compiled.
constexpr std::array<std::size_t, 8> kArgumentSizes = {0, 64, 256, 1024, 4096, 8192, 16384, 32000};

/// One thread that does nothing, given `argument_bytes` from kArgumentSizes.
cudaError_t empty(std::size_t argument_bytes, cudaStream_t stream);

/// The same, except that it stores 1 where `aim_signal` said.
cudaError_t signal(std::size_t argument_bytes, cudaStream_t stream);

cudaError_t aim_signal(volatile std::uint64_t* flag);

}  // namespace stallmap::kernels
