#pragma once

#include <cuda_runtime_api.h>

#include <vector>

#include "cuda/buffer.hpp"

// The calls whose signatures differ between CUDA 12 and 13.
namespace stallmap {

enum class Side { host, device };

void prefetch(const View& managed, Side to, cudaStream_t stream);
void advise(const View& managed, cudaMemoryAdvise advice, Side side);

/// Throws Unsupported before CUDA 12.8.
void require_batch_copies();

/// The arguments of one cudaMemcpyBatchAsync that reads its sources in stream order.
struct CopyBatch {
  std::vector<void*> to;
  std::vector<void*> from;
  std::vector<std::size_t> sizes;

  void issue(cudaStream_t stream);
};

/// A batch of the one copy between pointers that `copy` describes.
void copy_3d_as_batch(const cudaMemcpy3DParms& copy, cudaStream_t stream);

}  // namespace stallmap
