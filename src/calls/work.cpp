#include <memory>

#include "calls/call.hpp"
#include "cuda/check.hpp"
#include "cuda/checked_copy.hpp"
#include "cuda/default_stream.hpp"
#include "kernels/arguments.hpp"

// The calls other than copies that queue work: memsets, prefetches and launches.
namespace stallmap {
namespace {

constexpr int kSetByte = 0x5a;
constexpr Pattern kSetPattern{.seed = 0, .flip = 0x5a5a'5a5a'5a5a'5a5a, .step = 0};

using Set = cudaError_t (*)(void* data, const Region&, cudaStream_t);

Call memset_call(const std::string& name, Set set) {
  const bool async = name.ends_with("Async");
  const bool strided = name.find("2D") != std::string::npos;
  const auto make = [=](const Site& site, const Case& point) -> Operation {
    const Region region = strided ? strided_region(point[axis::bytes]) : Region{point[axis::bytes]};
    const View to = site.rig.buffer(point[axis::dst], 2 * site.lane, region.extent());
    return {.issue = [=] { check(set(to.data, region, site.stream)); },
            .prepare = [=] { place_on_device(to); },
            .reset_output = [=] { fill(to, kSetPattern.inverse(), Side::device); },
            .verify = [=] { expect(site.rig, to, kSetPattern, region, Side::device); }};
  };
  const auto documented = [=](const Case& point) {
    return !async && is_host(point[axis::dst]) ? Documented::waits : Documented::async;
  };
  return {
      sized(call_grid(name, async ? kAllStreams : kDefaultStreams))
          .only(axis::dst, {Memory::pinned, Memory::registered, Memory::managed, Memory::device}),
      make, documented, true, strided ? 2U : 1U};
}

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

Calls work_calls() {
  const Grid kernel =
      call_grid("cudaLaunchKernel", kAllStreams)
          .only(axis::bytes, {kernels::kArgumentSizes.begin(), kernels::kArgumentSizes.end()})
          .preferring(axis::bytes, {0, 4096, 32000});
  const auto async = always(Documented::async);
  return {memset_call("cudaMemset",
                      [](void* data, const Region& r, cudaStream_t s) {
                        return calls_on(s).set(data, kSetByte, r.width);
                      }),
          memset_call("cudaMemsetAsync",
                      [](void* data, const Region& r, cudaStream_t s) {
                        return cudaMemsetAsync(data, kSetByte, r.width, s);
                      }),
          memset_call("cudaMemset2D",
                      [](void* data, const Region& r, cudaStream_t s) {
                        return calls_on(s).set_2d(data, r.pitch, kSetByte, r.width, r.rows);
                      }),
          memset_call("cudaMemset2DAsync",
                      [](void* data, const Region& r, cudaStream_t s) {
                        return cudaMemset2DAsync(data, r.pitch, kSetByte, r.width, r.rows, s);
                      }),
          prefetch_call("to-device", Side::host, Side::device),
          prefetch_call("to-host", Side::device, Side::host),
          {kernel, launch_kernel, async, true},
          {call_grid("cudaGraphLaunch", kAllStreams), launch_graph, async, true},
          {call_grid("cudaLaunchHostFunc", kAllStreams), launch_host_function, async, true}};
}

}  // namespace stallmap
