#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

namespace stallmap::kernels {

/// Both pointers are ones that the GPU can use.
struct Piece {
  void* to;
  const void* from;
};

cudaError_t copy(Piece piece, std::size_t bytes, cudaStream_t stream);

/// Two copies in step. Over the link, in opposite directions, this beats two kernels side by side.
cudaError_t copy_both(Piece first, Piece second, std::size_t bytes, cudaStream_t stream);

/// Copies `count` pieces of `bytes` each, listed in memory that the GPU can read.
cudaError_t gather(const Piece* pieces, std::size_t count, std::size_t bytes, cudaStream_t stream);

}  // namespace stallmap::kernels
