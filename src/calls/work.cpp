#include <memory>

#include "calls/call.hpp"
#include "cuda/check.hpp"
#include "cuda/checked_copy.hpp"
#include "kernels/arguments.hpp"

// The runtime's prefetches and usual launches.
namespace stallmap {
namespace {

Call prefetch_call(const std::string& detail, Side from, Side to) {
  const auto make = [=](const Site& site, const Case& point) -> Operation {
    const Region region{point[axis::bytes]};
    const View pages = site.rig.buffer(Memory::managed, 2 * site.lane, region.extent());
    fill(pages, site.rig.fresh_pattern(), Side::device);
    return {.issue = [=] { prefetch(pages.slice(0, region.width), to, site.stream); },
            .prepare =
                [=] {
                  prefetch(pages, from, cudaStreamLegacy);
                  drain();
                }};
  };
  return {sized(call_grid("cudaMemPrefetchAsync", kAllStreams, detail))
              .only(axis::dst, {Memory::managed}),
          make, always(Documented::async), true};
}

Operation launch_kernel(const Site& site, const Case& point) {
  return {
      [stream = site.stream, bytes = point[axis::bytes]] { check(kernels::empty(bytes, stream)); }};
}

Operation launch_graph(const Site& site, const Case& /*point*/) {
  const std::shared_ptr graph =
      capture([](cudaStream_t stream) { check(kernels::empty(0, stream)); });
  return {[=] { check(cudaGraphLaunch(graph.get(), site.stream)); }};
}

Operation launch_host_function(const Site& site, const Case& /*point*/) {
  return {[=] { check(cudaLaunchHostFunc(site.stream, [](void*) {}, nullptr)); }};
}

}  // namespace

Calls prefetch_calls() {
  return {prefetch_call("to-device", Side::host, Side::device),
          prefetch_call("to-host", Side::device, Side::host)};
}

Calls launch_calls() {
  const Grid kernel =
      call_grid("cudaLaunchKernel", kAllStreams)
          .only(axis::bytes, {kernels::kArgumentSizes.begin(), kernels::kArgumentSizes.end()})
          .preferring(axis::bytes, {0, 4096, 32000});
  const auto async = always(Documented::async);
  return {
      {.grid = kernel,
       .make = launch_kernel,
       .documented = async,
       .queues_work = true,
       .waits_when_full = true},
      {call_grid("cudaGraphLaunch", kAllStreams), launch_graph, always(Documented::unstated), true},
      {call_grid("cudaLaunchHostFunc", kAllStreams), launch_host_function, async, true}};
}

}  // namespace stallmap
