#include "calls/entry.hpp"
#include "kernels/subject.hpp"
#include "support/errors.hpp"

// Limits, cache controls and a loaded kernel's settings. All last only as long as the process, and
// each is put back after its trial.
namespace stallmap {
namespace {

struct LimitChange : Scene {
  using Scene::Scene;
  void clear() const { check(cudaDeviceSetLimit(limit, original)); }

  cudaLimit limit{};
  std::size_t original = 0;
  std::size_t wanted = 0;
};

// By little, since the stack's limit is reserved for every thread that the GPU can run.
template <cudaLimit Which, std::size_t By>
void raised(LimitChange& l) {
  l.limit = Which;
  check(cudaDeviceGetLimit(&l.original, Which));
  l.wanted = l.original + By;
}

void other_granularity(LimitChange& l) {
  raised<cudaLimitMaxL2FetchGranularity, 0>(l);
  l.wanted = l.original == 32 ? 64 : 32;
}

void require_persisting_l2() {
  require_attribute(cudaDevAttrMaxPersistingL2CacheSize, "persisting L2 cache");
}

void other_persisting_size(LimitChange& l) {
  require_persisting_l2();
  raised<cudaLimitPersistingL2CacheSize, 0>(l);
  l.wanted = l.original > 0 ? 0 : device_attribute(cudaDevAttrMaxPersistingL2CacheSize);
}

void set_limit(LimitChange& l) { check(cudaDeviceSetLimit(l.limit, l.wanted)); }

// The two APIs number their limits alike.
void set_limit_by_driver(LimitChange& l) {
  check(CU(cuCtxSetLimit)(static_cast<CUlimit>(l.limit), l.wanted));
}

struct Settings : Scene {
  using Scene::Scene;
  void clear() const;

  const void* kernel = kernels::subject();
  CUfunction function = resident_function();
  int count = 0;
};

constexpr int kDefaultCarveout = -1;
constexpr int kHalfCarveout = 50;
constexpr int kBlock = 128;

void Settings::clear() const {
  check(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone));
  check(cudaFuncSetCacheConfig(kernel, cudaFuncCachePreferNone));
  check(CU(cuFuncSetCacheConfig)(function, CU_FUNC_CACHE_PREFER_NONE));
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                             kDefaultCarveout));
  check(CU(cuFuncSetAttribute)(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                               kDefaultCarveout));
}

void with_persisting_l2(Settings& /*settings*/) { require_persisting_l2(); }

void with_flushes(Settings& /*settings*/) {
  const int options = device_attribute(cudaDevAttrGPUDirectRDMAFlushWritesOptions);
  if ((options & cudaFlushGPUDirectRDMAWritesOptionHost) == 0) {
    throw Unsupported("this GPU cannot flush GPUDirect RDMA writes");
  }
}

}  // namespace

Calls setting_calls() {
  using enum Documented;
  using L = LimitChange;
  using S = Settings;
  const std::vector<std::pair<std::string, Step<L>>> limits = {
      {"stack", raised<cudaLimitStackSize, 64>},
      {"stack-unchanged", raised<cudaLimitStackSize, 0>},
      {"printf-buffer", raised<cudaLimitPrintfFifoSize, MiB>},
      {"heap", raised<cudaLimitMallocHeapSize, 2 * MiB>},
      {"pending-launches", raised<cudaLimitDevRuntimePendingLaunchCount, 64>},
      {"l2-fetch", other_granularity},
      {"persisting-l2", other_persisting_size}};
  const Step<L> stack = raised<cudaLimitStackSize, 0>;
  Calls calls = {
      plain("cudaDeviceGetLimit", steps<L>(stack, stack)),
      plain(
          "cuCtxGetLimit",
          steps<L>(stack, [](L& l) { check(CU(cuCtxGetLimit)(&l.wanted, CU_LIMIT_STACK_SIZE)); })),
      plain("cuCtxSetCacheConfig",
            steps<S>([](S&) { check(CU(cuCtxSetCacheConfig)(CU_FUNC_CACHE_PREFER_SHARED)); }))
          .says(may_wait),
      plain("cudaFuncSetCacheConfig", steps<S>([](S& s) {
              check(cudaFuncSetCacheConfig(s.kernel, cudaFuncCachePreferShared));
            }))
          .says(may_wait),
      plain("cuFuncSetCacheConfig", steps<S>([](S& s) {
              check(CU(cuFuncSetCacheConfig)(s.function, CU_FUNC_CACHE_PREFER_SHARED));
            }))
          .says(may_wait),
      plain("cudaDeviceSetSharedMemConfig", steps<S>([](S&) {
              check(cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeFourByte));
            }))
          .says(may_wait),
      plain("cuCtxSetSharedMemConfig", steps<S>([](S&) {
              check(CU(cuCtxSetSharedMemConfig)(CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE));
            }))
          .says(may_wait),
      plain("cudaFuncSetSharedMemConfig", steps<S>([](S& s) {
              check(cudaFuncSetSharedMemConfig(s.kernel, cudaSharedMemBankSizeFourByte));
            }))
          .says(may_wait),
      plain("cuFuncSetSharedMemConfig", steps<S>([](S& s) {
              check(CU(cuFuncSetSharedMemConfig)(s.function,
                                                 CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE));
            }))
          .says(may_wait),
      plain("cudaFuncSetAttribute", steps<S>([](S& s) {
              check(cudaFuncSetAttribute(s.kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                                         kHalfCarveout));
            })),
      plain("cuFuncSetAttribute", steps<S>([](S& s) {
              check(CU(cuFuncSetAttribute)(
                  s.function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, kHalfCarveout));
            })),
      plain("cudaFuncGetAttributes/loaded", steps<S>([](S& s) {
              cudaFuncAttributes attributes{};
              check(cudaFuncGetAttributes(&attributes, s.kernel));
            })),
      plain("cuFuncGetAttribute/loaded", steps<S>([](S& s) {
              check(CU(cuFuncGetAttribute)(&s.count, CU_FUNC_ATTRIBUTE_NUM_REGS, s.function));
            })),
      plain("cudaOccupancyMaxActiveBlocksPerMultiprocessor/loaded", steps<S>([](S& s) {
              check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&s.count, s.kernel, kBlock, 0));
            })),
      plain("cuOccupancyMaxActiveBlocksPerMultiprocessor/loaded", steps<S>([](S& s) {
              check(
                  CU(cuOccupancyMaxActiveBlocksPerMultiprocessor)(&s.count, s.function, kBlock, 0));
            })),
      plain("cuDeviceGetAttribute", steps<S>([](S& s) {
              check(CU(cuDeviceGetAttribute)(&s.count, CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
                                             driver_device()));
            })),
      plain("cudaCtxResetPersistingL2Cache",
            steps<S>(with_persisting_l2, [](S&) { check(cudaCtxResetPersistingL2Cache()); })),
      plain("cuCtxResetPersistingL2Cache",
            steps<S>(with_persisting_l2, [](S&) { check(CU(cuCtxResetPersistingL2Cache)()); })),
      plain("cudaDeviceFlushGPUDirectRDMAWrites",
            steps<S>(with_flushes,
                     [](S&) {
                       check(cudaDeviceFlushGPUDirectRDMAWrites(
                           cudaFlushGPUDirectRDMAWritesTargetCurrentDevice,
                           cudaFlushGPUDirectRDMAWritesToAllDevices));
                     })),
      plain("cuFlushGPUDirectRDMAWrites", steps<S>(with_flushes, [](S&) {
              check(
                  CU(cuFlushGPUDirectRDMAWrites)(CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX,
                                                 CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_ALL_DEVICES));
            }))};
  for (const auto& [detail, choose] : limits) {
    calls.push_back(plain("cudaDeviceSetLimit/" + detail, steps<L>(choose, set_limit)));
    calls.push_back(
        plain("cuCtxSetLimit/" + detail, steps<L>(choose, set_limit_by_driver)).says(may_wait));
  }
  return calls;
}

}  // namespace stallmap
