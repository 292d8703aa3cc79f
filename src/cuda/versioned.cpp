#include "cuda/versioned.hpp"

#include "cuda/check.hpp"
#include "support/errors.hpp"

namespace stallmap {
namespace {

#if CUDART_VERSION >= 13000
cudaMemLocation location(Side side) {
  return {side == Side::host ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, 0};
}
#else
int location(Side side) { return side == Side::host ? cudaCpuDeviceId : 0; }
#endif

}  // namespace

void prefetch(const View& managed, Side to, cudaStream_t stream) {
#if CUDART_VERSION >= 13000
  check(cudaMemPrefetchAsync(managed.data, managed.size, location(to), 0, stream));
#else
  check(cudaMemPrefetchAsync(managed.data, managed.size, location(to), stream));
#endif
}

void advise(const View& managed, cudaMemoryAdvise advice, Side side) {
  check(cudaMemAdvise(managed.data, managed.size, advice, location(side)));
}

void require_batch_copies() {
  if (CUDART_VERSION < 12080 || driver_api_version() < 12080) {
    throw Unsupported("cudaMemcpyBatchAsync needs a toolkit and a driver of CUDA 12.8 or later");
  }
}

void CopyBatch::issue([[maybe_unused]] cudaStream_t stream) {
#if CUDART_VERSION >= 12080
  cudaMemcpyAttributes attributes{.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
  std::size_t first = 0;
#endif
#if CUDART_VERSION >= 13000
  check(cudaMemcpyBatchAsync(to.data(), from.data(), sizes.data(), sizes.size(), &attributes,
                             &first, 1, stream));
#elif CUDART_VERSION >= 12080
  std::size_t failed = 0;
  check(cudaMemcpyBatchAsync(to.data(), from.data(), sizes.data(), sizes.size(), &attributes,
                             &first, 1, &failed, stream));
#else
  require_batch_copies();
#endif
}

void copy_3d_as_batch([[maybe_unused]] const cudaMemcpy3DParms& copy,
                      [[maybe_unused]] cudaStream_t stream) {
#if CUDART_VERSION >= 12080
  const auto operand = [](const cudaPitchedPtr& side) {
    cudaMemcpy3DOperand pointer{};
    pointer.type = cudaMemcpyOperandTypePointer;
    pointer.op.ptr = {side.ptr, side.pitch, side.ysize, {}};
    return pointer;
  };
  cudaMemcpy3DBatchOp one{operand(copy.srcPtr), operand(copy.dstPtr), copy.extent,
                          cudaMemcpySrcAccessOrderStream, 0};
#endif
#if CUDART_VERSION >= 13000
  check(cudaMemcpy3DBatchAsync(1, &one, 0, stream));
#elif CUDART_VERSION >= 12080
  std::size_t failed = 0;
  check(cudaMemcpy3DBatchAsync(1, &one, &failed, 0, stream));
#else
  throw Unsupported("cudaMemcpy3DBatchAsync needs a toolkit of CUDA 12.8 or later");
#endif
}

}  // namespace stallmap
