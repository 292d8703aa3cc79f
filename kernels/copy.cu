#include <algorithm>

#include "kernels/copy.hpp"
#include "kernels/launch.cuh"

namespace stallmap::kernels {

__device__ static bool aligned(Piece piece) {
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(piece.to) | reinterpret_cast<std::uintptr_t>(piece.from);
  return addresses % sizeof(uint4) == 0;
}

// Every load before any store, so that all the pieces are in flight together.
template <class Unit, class... Pieces>
__device__ static void copy_units(std::size_t begin, std::size_t end, Pieces... pieces) {
  for (std::size_t i = begin + first_index(); i < end; i += grid_size()) {
    const Unit loaded[] = {static_cast<const Unit*>(pieces.from)[i]...};
    const Unit* next = loaded;
    ((static_cast<Unit*>(pieces.to)[i] = *next++), ...);
  }
}

template <class... Pieces>
__device__ static void copy_pieces(std::size_t bytes, Pieces... pieces) {
  const std::size_t vectors = (aligned(pieces) && ...) ? bytes / sizeof(uint4) : 0;
  copy_units<uint4>(0, vectors, pieces...);
  copy_units<char>(vectors * sizeof(uint4), bytes, pieces...);
}

template <class... Pieces>
__global__ void copy_kernel(std::size_t bytes, Pieces... pieces) {
  copy_pieces(bytes, pieces...);
}

__global__ void gather_kernel(const Piece* pieces, std::size_t count, std::size_t bytes) {
  __shared__ Piece piece;
  for (std::size_t i = blockIdx.y; i < count; i += gridDim.y) {
    if (threadIdx.x == 0) piece = pieces[i];
    __syncthreads();
    copy_pieces(bytes, piece);
    __syncthreads();
  }
}

cudaError_t copy(Piece piece, std::size_t bytes, cudaStream_t stream) {
  // One vector a thread: on an H200 that is 4% faster than fewer blocks that loop.
  const auto blocks = static_cast<unsigned>(bytes / (sizeof(uint4) * kBlock) + 1);
  return launch(copy_kernel<Piece>, blocks, kBlock, stream, bytes, piece);
}

cudaError_t copy_both(Piece first, Piece second, std::size_t bytes, cudaStream_t stream) {
  // Enough to fill the link both ways.
  constexpr unsigned kMostBlocks = 256;
  return launch(copy_kernel<Piece, Piece>, std::min(blocks_for(bytes / sizeof(uint4)), kMostBlocks),
                kBlock, stream, bytes, first, second);
}

cudaError_t gather(const Piece* pieces, std::size_t count, std::size_t bytes, cudaStream_t stream) {
  // Eight vectors a thread, so that reading the list stays a small part of a block's work.
  const dim3 blocks(blocks_for(bytes / (8 * sizeof(uint4))),
                    static_cast<unsigned>(std::min<std::size_t>(count, 65535)));
  return launch(gather_kernel, blocks, kBlock, stream, pieces, count, bytes);
}

}  // namespace stallmap::kernels
