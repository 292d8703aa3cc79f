#pragma once

#include <cuda_runtime_api.h>

namespace stallmap {

/// The calls that queue work without taking a stream, as one default-stream mode compiles them.
struct DefaultStreamCalls {
  decltype(&cudaMemcpy) copy;
  decltype(&cudaMemcpy2D) copy_2d;
  decltype(&cudaMemcpy3D) copy_3d;
  decltype(&cudaMemcpyToSymbol) copy_to_symbol;
  decltype(&cudaMemcpyFromSymbol) copy_from_symbol;
  decltype(&cudaMemset) set;
  decltype(&cudaMemset2D) set_2d;
};

extern const DefaultStreamCalls kLegacyCalls;
extern const DefaultStreamCalls kPerThreadCalls;

/// `stream` is cudaStreamLegacy or cudaStreamPerThread.
inline const DefaultStreamCalls& calls_on(cudaStream_t stream) {
  return stream == cudaStreamPerThread ? kPerThreadCalls : kLegacyCalls;
}

}  // namespace stallmap
