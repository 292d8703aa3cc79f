#include "trace/output/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "trace/analysis/thresholds.hpp"

namespace stallmap::trace {
namespace {

constexpr auto kMeasured = std::to_array<std::string_view>({"cudaDeviceSetCacheConfig",
                                                            "cudaDeviceSynchronize",
                                                            "cudaEventCreate",
                                                            "cudaEventDestroy",
                                                            "cudaEventQuery",
                                                            "cudaEventRecord",
                                                            "cudaEventSynchronize",
                                                            "cudaFree",
                                                            "cudaFreeAsync",
                                                            "cudaFreeHost",
                                                            "cudaGraphLaunch",
                                                            "cudaHostAlloc",
                                                            "cudaHostRegister",
                                                            "cudaHostUnregister",
                                                            "cudaLaunchHostFunc",
                                                            "cudaLaunchKernel",
                                                            "cudaMalloc",
                                                            "cudaMallocAsync",
                                                            "cudaMallocHost",
                                                            "cudaMallocManaged",
                                                            "cudaMemPrefetchAsync",
                                                            "cudaMemcpy",
                                                            "cudaMemcpy2D",
                                                            "cudaMemcpy2DAsync",
                                                            "cudaMemcpy3D",
                                                            "cudaMemcpy3DAsync",
                                                            "cudaMemcpyAsync",
                                                            "cudaMemcpyBatchAsync",
                                                            "cudaMemcpyFromSymbol",
                                                            "cudaMemcpyFromSymbolAsync",
                                                            "cudaMemcpyToSymbol",
                                                            "cudaMemcpyToSymbolAsync",
                                                            "cudaMemset",
                                                            "cudaMemset2D",
                                                            "cudaMemset2DAsync",
                                                            "cudaMemsetAsync",
                                                            "cudaStreamCreate",
                                                            "cudaStreamCreateWithFlags",
                                                            "cudaStreamDestroy",
                                                            "cudaStreamQuery",
                                                            "cudaStreamSynchronize",
                                                            "cudaStreamWaitEvent"});

/// The very function if the suite measures it, else one that waits in the same way, else nothing.
std::string_view measured_twin(const std::string& call) {
  const bool is_driver = call.starts_with("cu") && !call.starts_with("cuda");
  const auto* same = std::ranges::find(kMeasured, is_driver ? "cuda" + call.substr(2) : call);
  if (same != kMeasured.end()) return *same;
  switch (call_kind(call)) {
    case CallKind::kKernelLaunch:
      return "cudaLaunchKernel";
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
      return call.ends_with("Async") ? "cudaMemsetAsync" : "cudaMemset";
    case CallKind::kRelease:
      if (call.ends_with("FreeHost")) return "cudaFreeHost";
      return call.ends_with("Unregister") ? "cudaHostUnregister" : "cudaFree";
    default:
      return "";
  }
}

std::string same_call_command(const StallSite& site) {
  const std::string_view call = measured_twin(site.place.call);
  if (call.empty()) return "";
  if ((call != "cudaMemcpy" && call != "cudaMemcpyAsync") || site.source == Memory::kUnknown ||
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
    case Cause::kPolling:
      return {
          "Asking until the work is done is a synchronization. Do other work first, or order "
          "streams with cudaStreamWaitEvent."};
    case Cause::kSleepForGpu:
      return {
          "The line waits for a result, as float(), device_get() and block_until_ready() do. Read "
          "it a step later, or only every so many steps."};
    case Cause::kSleepForInput:
      return {
          "The line waits for another thread or process. For a data loader, add workers or make "
          "each sample cheaper. A server that waits here for requests needs more load to be "
          "judged."};
    case Cause::kHostFunction:
      return {
          "Host functions run one at a time, whatever their stream. Keep each short, and hand long "
          "work to a thread of your own."};
    case Cause::kPoolTrimming:
      return {
          "Raise the pool's cudaMemPoolAttrReleaseThreshold, so that it keeps its memory at a "
          "synchronization.",
          "stallmap run allocation"};
    case Cause::kFirstGraphLaunch:
      return {
          "Instantiate the graph once and call cudaGraphUpload at start-up. Change it with "
          "cudaGraphExecUpdate.",
          "stallmap run first-use"};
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
  if (const std::string_view twin = measured_twin(site.place.call); !twin.empty()) {
    advice.reference = "docs/calls.md#";
    for (const char letter : twin) advice.reference += static_cast<char>(std::tolower(letter));
  }
  return advice;
}

std::vector<std::pair<std::string, std::string>> Advice::details() const {
  std::vector<std::pair<std::string, std::string>> all{
      {"cure", cure}, {"see", reference}, {"see", command}};
  std::erase_if(all, [](const auto& detail) { return detail.second.empty(); });
  return all;
}

std::span<const std::string_view> measured_functions() { return kMeasured; }

}  // namespace stallmap::trace
