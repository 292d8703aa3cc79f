#include "cuda/default_stream.hpp"

namespace stallmap {

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
const DefaultStreamCalls kPerThreadCalls =
#else
const DefaultStreamCalls kLegacyCalls =
#endif
    {cudaMemcpy,           cudaMemcpy2D, cudaMemcpy3D, cudaMemcpyToSymbol,
     cudaMemcpyFromSymbol, cudaMemset,   cudaMemset2D};

}  // namespace stallmap
