#include <memory>

#include "calls/call.hpp"
#include "cuda/check.hpp"

// The calls that move no data: events, streams, synchronizations, queries and settings.
namespace stallmap {
namespace {

Make on_stream(void (*call)(cudaStream_t)) {
  return [=](const Site& site, const Case&) -> Operation { return {[=] { call(site.stream); }}; };
}

// The event is recorded in the call's stream just before, and so behind whatever holds that.
Make on_recorded_event(void (*call)(cudaEvent_t, cudaStream_t)) {
  return [=](const Site& site, const Case&) -> Operation {
    const std::shared_ptr event = make_event();
    return {.issue = [=] { call(event.get(), site.stream); },
            .arm = [=] { check(cudaEventRecord(event.get(), site.stream)); }};
  };
}

Operation create_event(const Site& /*site*/, const Case& /*point*/) {
  const auto event = std::make_shared<cudaEvent_t>();
  return {.issue = [=] { check(cudaEventCreate(event.get())); },
          .clean_up = [=] { check(cudaEventDestroy(*event)); }};
}

Operation destroy_event(const Site& site, const Case& /*point*/) {
  const auto event = std::make_shared<cudaEvent_t>();
  return {.issue = [=] { check(cudaEventDestroy(*event)); },
          .prepare = [=] { check(cudaEventCreate(event.get())); },
          .arm = [=] { check(cudaEventRecord(*event, site.stream)); }};
}

Make create_stream(cudaError_t (*create)(cudaStream_t*)) {
  return [=](const Site&, const Case&) -> Operation {
    const auto stream = std::make_shared<cudaStream_t>();
    return {.issue = [=] { check(create(stream.get())); },
            .clean_up = [=] { check(cudaStreamDestroy(*stream)); }};
  };
}

Operation destroy_stream(const Site& site, const Case& point) {
  const auto stream = std::make_shared<cudaStream_t>();
  const std::shared_ptr event = make_event();
  const bool busy = point.has(axis::detail);
  return {.issue = [=] { check(cudaStreamDestroy(*stream)); },
          .prepare = [=] { check(cudaStreamCreateWithFlags(stream.get(), cudaStreamNonBlocking)); },
          .arm =
              [=] {
                if (!busy) return;
                check(cudaEventRecord(event.get(), site.stream));
                check(cudaStreamWaitEvent(*stream, event.get(), 0));
              }};
}

Operation pointer_attributes(const Site& site, const Case& point) {
  const void* pointer = site.rig.buffer(point[axis::dst], 2 * site.lane, KiB).data;
  return {[=] {
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, pointer));
  }};
}

// The switch between L1 and shared memory that the Programming Guide lists as synchronizing.
Operation set_cache_config(const Site& /*site*/, const Case& /*point*/) {
  return {.issue = [] { check(cudaDeviceSetCacheConfig(cudaFuncCachePreferShared)); },
          .prepare = [] { check(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1)); },
          .clean_up = [] { check(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone)); }};
}

void device_properties(cudaStream_t /*stream*/) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0));
}

void memory_info(cudaStream_t /*stream*/) {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
}

Grid streamed(const char* name) { return call_grid(name, kAllStreams); }
Grid plain(const char* name) { return call_grid(name, kDefaultStreams); }

using E = cudaEvent_t;
using S = cudaStream_t;

}  // namespace

Calls stream_calls() {
  const auto async = always(Documented::async);
  const auto unstated = always(Documented::unstated);
  return {{plain("cudaEventCreate"), create_event, unstated},
          {streamed("cudaEventRecord"),
           on_recorded_event([](E e, S s) { check(cudaEventRecord(e, s)); }), async, true},
          {streamed("cudaStreamWaitEvent"),
           on_recorded_event([](E e, S s) { check(cudaStreamWaitEvent(s, e, 0)); }), async},
          {streamed("cudaEventQuery"),
           on_recorded_event([](E e, S) { finished(cudaEventQuery(e)); }), unstated},
          {streamed("cudaEventDestroy"), destroy_event, async},
          {plain("cudaStreamCreate"), create_stream(cudaStreamCreate), unstated},
          {plain("cudaStreamCreateWithFlags"),
           create_stream([](S* s) { return cudaStreamCreateWithFlags(s, cudaStreamNonBlocking); }),
           unstated},
          {plain("cudaStreamDestroy"), destroy_stream, async},
          Call{call_grid("cudaStreamDestroy", kDefaultStreams, "busy"), destroy_stream, async}
              .behind_hold(),
          {streamed("cudaStreamQuery"), on_stream([](S s) { finished(cudaStreamQuery(s)); }),
           unstated}};
}

Calls query_calls() {
  const auto unstated = always(Documented::unstated);
  return {
      {plain("cudaPointerGetAttributes").only(axis::dst, kAllMemory), pointer_attributes, unstated},
      {plain("cudaGetDeviceProperties"), on_stream(device_properties), unstated},
      {plain("cudaDeviceGetAttribute"),
       on_stream([](S) { device_attribute(cudaDevAttrMultiProcessorCount); }), unstated},
      {plain("cudaMemGetInfo"), on_stream(memory_info), unstated},
      {plain("cudaDeviceSetCacheConfig"), set_cache_config, always(Documented::may_wait)}};
}

Calls synchronization_calls() {
  const auto waits = always(Documented::waits);
  return {{streamed("cudaEventSynchronize"),
           on_recorded_event([](E e, S) { check(cudaEventSynchronize(e)); }), waits},
          {streamed("cudaStreamSynchronize"),
           on_stream([](S s) { check(cudaStreamSynchronize(s)); }), waits},
          {plain("cudaDeviceSynchronize"), on_stream([](S) { drain(); }), waits}};
}

}  // namespace stallmap
