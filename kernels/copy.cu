#include <algorithm>

#include "kernels/copy.hpp"
#include "kernels/launch.cuh"

namespace stallmap::kernels {

__device__ static void copy_piece(Piece piece, std::size_t bytes) {
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(piece.to) | reinterpret_cast<std::uintptr_t>(piece.from);
  const std::size_t vectors = addresses % sizeof(uint4) == 0 ? bytes / sizeof(uint4) : 0;
  for (std::size_t i = first_index(); i < vectors; i += grid_size()) {
    static_cast<uint4*>(piece.to)[i] = static_cast<const uint4*>(piece.from)[i];
  }
  for (std::size_t i = vectors * sizeof(uint4) + first_index(); i < bytes; i += grid_size()) {
    static_cast<char*>(piece.to)[i] = static_cast<const char*>(piece.from)[i];
  }
}

__global__ void copy_kernel(Piece piece, std::size_t bytes) { copy_piece(piece, bytes); }

__global__ void gather_kernel(const Piece* pieces, std::size_t count, std::size_t bytes) {
  __shared__ Piece piece;
  for (std::size_t i = blockIdx.y; i < count; i += gridDim.y) {
    if (threadIdx.x == 0) piece = pieces[i];
    __syncthreads();
    copy_piece(piece, bytes);
    __syncthreads();
  }
}

cudaError_t copy(Piece piece, std::size_t bytes, unsigned most_blocks, cudaStream_t stream) {
  return launch(copy_kernel, std::min(blocks_for(bytes / sizeof(uint4)), most_blocks), kBlock,
                stream, piece, bytes);
}

cudaError_t gather(const Piece* pieces, std::size_t count, std::size_t bytes, cudaStream_t stream) {
  // Eight vectors a thread, so that reading the list stays a small part of a block's work.
  const dim3 blocks(blocks_for(bytes / (8 * sizeof(uint4))),
                    static_cast<unsigned>(std::min<std::size_t>(count, 65535)));
  return launch(gather_kernel, blocks, kBlock, stream, pieces, count, bytes);
}

}  // namespace stallmap::kernels
