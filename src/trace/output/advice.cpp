#include "trace/output/advice.hpp"

#include <fmt/format.h>

namespace stallmap::trace {
namespace {

/// The suite measures the runtime's functions, which stand for the driver's.
std::string_view runtime_twin(const std::string& call) {
  switch (call_kind(call)) {
    case CallKind::kStreamSynchronize:
      return "cudaStreamSynchronize";
    case CallKind::kEventSynchronize:
      return "cudaEventSynchronize";
    case CallKind::kDeviceSynchronize:
      return "cudaDeviceSynchronize";
    case CallKind::kSynchronousCopy:
      return "cudaMemcpy";
    case CallKind::kAsynchronousCopy:
      return "cudaMemcpyAsync";
    case CallKind::kMemset:
      return "cudaMemset";
    default:
      if (call.ends_with("FreeHost")) return "cudaFreeHost";
      return call.ends_with("Unregister") ? "cudaHostUnregister" : "cudaFree";
  }
}

std::string same_call_command(const StallSite& site) {
  const std::string_view call = runtime_twin(site.place.call);
  if (!call.starts_with("cudaMemcpy") || site.source == Memory::kUnknown ||
      site.destination == Memory::kUnknown) {
    return fmt::format("stallmap run blocking --set call={}", call);
  }
  const auto measured = [](Memory memory) {
    return name_of(memory == Memory::kArray ? Memory::kDevice : memory);
  };
  const bool waited = 2 * site.waiting >= site.lost;
  return fmt::format("stallmap run {} --set call={} --set src={} --set dst={}",
                     waited ? "blocking" : "transfer", call, measured(site.source),
                     measured(site.destination));
}

std::string synchronous_copy_cure(const StallSite& site) {
  if (call_kind(site.place.call) == CallKind::kMemset) return "Use cudaMemsetAsync.";
  if (on_host(site.source) && on_host(site.destination)) {
    return "A copy from host to host always waits: use memcpy, from cudaLaunchHostFunc if it must "
           "keep its place in the stream.";
  }
  return "Use cudaMemcpyAsync between pinned and device memory, and wait on an event only where "
         "the data is needed.";
}

/// Pinning does not help a read so small that its whole cost is the wait.
bool is_small_read(const StallSite& site) {
  constexpr std::uint64_t kLargestValue = 256;
  return site.destination == Memory::kPageable && !on_host(site.source) &&
         site.largest_copy <= kLargestValue;
}

Advice advice_for_cause(const StallSite& site) {
  switch (site.cause) {
    case Cause::kExplicitSynchronization:
      return {
          "Synchronize later or less often: keep results on the GPU until the host needs "
          "them, and order streams with cudaStreamWaitEvent.",
          same_call_command(site)};
    case Cause::kSynchronousCopy:
      return {synchronous_copy_cure(site), same_call_command(site)};
    case Cause::kPageableCopy:
      if (is_small_read(site)) {
        return {
            "Keep the value on the GPU, and read many at once or less often; or copy it into "
            "pinned memory and look at it later.",
            same_call_command(site)};
      }
      return {
          "Pin the host buffer (cudaMallocHost, cudaHostRegister, pin_memory=True), or feed "
          "it through a ring of pinned buffers.",
          same_call_command(site)};
    case Cause::kMemoryRelease:
      return {"Reuse the buffer, or use cudaMallocAsync and cudaFreeAsync.",
              same_call_command(site)};
    case Cause::kLegacyStream:
      return {
          "Create streams with cudaStreamNonBlocking, or compile with --default-stream "
          "per-thread, and order dependent work with events.",
          same_call_command(site)};
    case Cause::kFullQueue:
      return {
          "The GPU is behind: queue fewer, larger pieces of work or a graph, or raise "
          "CUDA_SCALE_LAUNCH_QUEUES.",
          "stallmap run queue --set measure=capacity"};
    case Cause::kLazyLoading:
      return {"Use each kernel once at start-up.",
              "stallmap run first-use --set use=kernel,kernel-in-loaded-module"};
    case Cause::kOtherThread:
      return {"Cure the other thread's call, which holds a lock in the driver while it waits.",
              "stallmap run threads --set measure=wait"};
    case Cause::kImplicitSynchronization:
      return {
          "This call waits for the GPU: make it at start-up or shutdown, or while the GPU is "
          "idle."};
    case Cause::kUnexplained:
      break;
  }
  if (call_kind(site.place.call) == CallKind::kSetUp) {
    return {"Allocate and create once, and reuse.", "stallmap run allocation"};
  }
  return {};
}

}  // namespace

Advice advise(const StallSite& site) {
  Advice advice = advice_for_cause(site);
  if (site.place.use != nullptr && is_own_wait(site.cause)) advice.cure = site.place.use->cure;
  return advice;
}

}  // namespace stallmap::trace
