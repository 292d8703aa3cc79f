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
  int driver = 0;
  check(cudaDriverGetVersion(&driver));
  if (CUDART_VERSION < 12080 || driver < 12080) {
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

}  // namespace stallmap
