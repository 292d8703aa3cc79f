#include "calls/entry.hpp"
#include "kernels/subject.hpp"

// The extended, cooperative and driver launches, and callbacks.
namespace stallmap {
namespace {

void require_cooperative(Scene& /*scene*/) {
  require_attribute(cudaDevAttrCooperativeLaunch, "cooperative launches");
}

void launch_subject(Scene& s) {
  check(cudaLaunchKernel(kernels::subject(), 1, 1, nullptr, 0, s.stream));
}

// The header says that the launch after such a switch may synchronize.
struct CacheSwitch : Scene {
  using Scene::Scene;
  static void clear() {
    check(cudaFuncSetCacheConfig(kernels::subject(), cudaFuncCachePreferNone));
  }
};

void switch_cache(CacheSwitch& s) {
  check(cudaFuncSetCacheConfig(kernels::subject(), cudaFuncCachePreferL1));
  launch_subject(s);
  check(cudaFuncSetCacheConfig(kernels::subject(), cudaFuncCachePreferShared));
}

void launch_extended(Scene& s) {
  const cudaLaunchConfig_t config{.gridDim = 1, .blockDim = 1, .stream = s.stream};
  check(cudaLaunchKernelExC(&config, kernels::subject(), nullptr));
}

void launch_extended_by_driver(Scene& s) {
  const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, s.stream, nullptr, 0};
  check(CU(cuLaunchKernelEx)(&config, resident_function(), nullptr, nullptr));
}

}  // namespace

Calls more_launch_calls() {
  using enum Documented;
  using S = Scene;
  return {streamed("cudaLaunchKernel/new-cache-config",
                   steps<CacheSwitch>(switch_cache, [](CacheSwitch& s) { launch_subject(s); }))
              .queues(async),
          streamed("cudaLaunchKernelExC", steps<S>(launch_extended)).queues(async),
          streamed("cudaLaunchCooperativeKernel", steps<S>(require_cooperative,
                                                           [](S& s) {
                                                             check(cudaLaunchCooperativeKernel(
                                                                 kernels::subject(), 1, 1, nullptr,
                                                                 0, s.stream));
                                                           }))
              .queues(async),
          streamed("cudaStreamAddCallback", steps<S>([](S& s) {
                     check(cudaStreamAddCallback(
                         s.stream, [](cudaStream_t, cudaError_t, void*) {}, nullptr, 0));
                   }))
              .queues(unstated),
          streamed("cuLaunchKernel",
                   steps<S>([](S& s) { launch_function(resident_function(), s.stream); }))
              .queues(async),
          streamed("cuLaunchKernelEx", steps<S>(launch_extended_by_driver)).queues(async),
          streamed("cuLaunchCooperativeKernel", steps<S>(require_cooperative,
                                                         [](S& s) {
                                                           check(CU(cuLaunchCooperativeKernel)(
                                                               resident_function(), 1, 1, 1, 1, 1,
                                                               1, 0, s.stream, nullptr));
                                                         }))
              .queues(async),
          streamed("cuLaunchHostFunc", steps<S>([](S& s) {
                     check(CU(cuLaunchHostFunc)(s.stream, [](void*) {}, nullptr));
                   }))
              .queues(async),
          streamed("cuStreamAddCallback", steps<S>([](S& s) {
                     check(CU(cuStreamAddCallback)(
                         s.stream, [](CUstream, CUresult, void*) {}, nullptr, 0));
                   }))
              .queues(unstated)};
}

}  // namespace stallmap
