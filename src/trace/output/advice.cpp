#include "trace/output/advice.hpp"

#include <fmt/format.h>

namespace stallmap::trace {
namespace {

std::string blocking_command(std::string_view call) {
  return fmt::format("stallmap run blocking --set call={}", call);
}

std::string copy_command(std::string_view call, const StallSite& site) {
  const auto measured = [](Memory memory) {
    return name_of(memory == Memory::kArray ? Memory::kDevice : memory);
  };
  if (site.source == Memory::kUnknown || site.destination == Memory::kUnknown) {
    return blocking_command(call);
  }
  const bool waited = 2 * site.waiting >= site.lost;
  return fmt::format("stallmap run {} --set call={} --set src={} --set dst={}",
                     waited ? "blocking" : "transfer", call, measured(site.source),
                     measured(site.destination));
}

/// The suite measures the runtime's functions, which stand for the driver's.
std::string_view runtime_twin(const std::string& call) {
  switch (call_kind(call)) {
    case CallKind::kStreamSynchronize:
      return "cudaStreamSynchronize";
    case CallKind::kEventSynchronize:
      return "cudaEventSynchronize";
    case CallKind::kDeviceSynchronize:
      return "cudaDeviceSynchronize";
    default:
      if (call.ends_with("FreeHost")) return "cudaFreeHost";
      return call.ends_with("Unregister") ? "cudaHostUnregister" : "cudaFree";
  }
}

}  // namespace

Advice advise(const StallSite& site) {
  switch (site.cause) {
    case Cause::kExplicitSynchronization:
      return {
          "Synchronize later or less often: keep results on the GPU until the host needs "
          "them, and order streams with cudaStreamWaitEvent.",
          blocking_command(runtime_twin(site.place.call))};
    case Cause::kSynchronousCopy:
      return {
          "Use cudaMemcpyAsync between pinned and device memory, and wait on an event only "
          "where the data is needed.",
          copy_command("cudaMemcpy", site)};
    case Cause::kPageableCopy:
      return {
          "Pin the host buffer (cudaMallocHost, cudaHostRegister, pin_memory=True), or feed "
          "it through a ring of pinned buffers.",
          copy_command("cudaMemcpyAsync", site)};
    case Cause::kMemoryRelease:
      return {"Reuse the buffer, or use cudaMallocAsync and cudaFreeAsync.",
              blocking_command(runtime_twin(site.place.call))};
    case Cause::kLegacyStream:
      return {
          "Create streams with cudaStreamNonBlocking, or compile with --default-stream "
          "per-thread, and order dependent work with events.",
          "stallmap run ordering"};
    case Cause::kFullQueue:
      return {
          "The GPU is behind: queue fewer, larger pieces of work or a graph, or raise "
          "CUDA_SCALE_LAUNCH_QUEUES.",
          "stallmap run queue --set measure=capacity"};
    case Cause::kLazyLoading:
      return {"Use each kernel once at start-up, or set CUDA_MODULE_LOADING=EAGER.",
              "stallmap run first-use"};
    case Cause::kOtherThread:
      return {"Cure the other thread's call, which holds a lock in the driver while it waits.",
              "stallmap run threads --set measure=wait"};
    case Cause::kUnexplained:
      break;
  }
  if (call_kind(site.place.call) == CallKind::kSetUp) {
    return {"Allocate and create once, and reuse.", "stallmap run allocation"};
  }
  return {};
}

}  // namespace stallmap::trace
