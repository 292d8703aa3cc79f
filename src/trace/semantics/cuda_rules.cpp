#include "trace/semantics/cuda_rules.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <string>

#include "trace/format/names.hpp"

namespace stallmap::trace {
namespace {

using enum CallKind;
using enum HostWait;

/// The first row that matches counts.
constexpr auto kRules = std::to_array<CallRule>({
    {"*MultiDevice"},
    {"LaunchKernel* LaunchCooperativeKernel*", kKernelLaunch, kDeviceAtTimes, "cudaLaunchKernel"},
    {"GraphLaunch", kGraphLaunch, kNothing, "cudaGraphLaunch"},
    {"Memcpy*BatchAsync", kAsynchronousCopy, kStagingSpace, "cudaMemcpyBatchAsync"},
    {"MemcpyArrayToArray", kSynchronousCopy, kDevice, "cudaMemcpyArrayToArray"},
    {"Memcpy2D*Async", kAsynchronousCopy, kStream, "cudaMemcpy2DAsync"},
    {"Memcpy3D*Async", kAsynchronousCopy, kStream, "cudaMemcpy3DAsync"},
    {"Memcpy*Async", kAsynchronousCopy, kStream, "cudaMemcpyAsync"},
    {"Memcpy2D*", kSynchronousCopy, kStream, "cudaMemcpy2D"},
    {"Memcpy3D*", kSynchronousCopy, kStream, "cudaMemcpy3D"},
    {"Memcpy*", kSynchronousCopy, kStream, "cudaMemcpy"},
    {"Memset*Async", kMemset, kNothing, "cudaMemsetAsync"},
    {"Memset*", kMemset, kStream, "cudaMemset"},
    {"StreamSynchronize", kStreamSynchronize, kStream, "cudaStreamSynchronize"},
    {"StreamQuery", kStreamSynchronize, kStream, "cudaStreamQuery"},
    {"EventSynchronize", kEventSynchronize, kEvent, "cudaEventSynchronize"},
    {"EventQuery", kEventSynchronize, kEvent, "cudaEventQuery"},
    {"*Synchronize", kDeviceSynchronize, kDevice, "cudaDeviceSynchronize"},
    {"EventRecord*", kEventRecord, kNothing, "cudaEventRecord"},
    {"StreamWaitEvent", kStreamWaitEvent, kNothing, "cudaStreamWaitEvent"},
    {"CtxRecordEvent", kContextEventRecord},
    {"CtxWaitEvent", kContextWaitEvent},
    {"LaunchHostFunc StreamAddCallback", kHostFunction, kNothing, "cudaLaunchHostFunc"},
    {"FreeAsync MemFreeAsync", kOther, kNothing, "cudaFreeAsync"},
    {"FreeHost MemFreeHost", kRelease, kDevice, "cudaFreeHost"},
    {"HostUnregister MemHostUnregister", kRelease, kDevice, "cudaHostUnregister"},
    {"Free* MemFree* *ArrayDestroy IpcCloseMemHandle", kRelease, kDevice, "cudaFree"},
    {"MemUnmap", kRelease},
    {"ModuleLoad* ModuleUnload GreenCtxCreate", kSetUp, kDevice},
    {"LibraryUnload KernelGetFunction CtxDestroy", kSetUp, kDeviceAtTimes},
    {"LibraryGetModule LibraryGetGlobal KernelSet* DeviceSetLimit CtxSetLimit", kOther,
     kDeviceAtTimes},
    {"Malloc MemAlloc", kSetUp, kNothing, "cudaMalloc"},
    {"MallocAsync MemAllocAsync", kSetUp, kNothing, "cudaMallocAsync"},
    {"MallocHost MemAllocHost", kSetUp, kNothing, "cudaMallocHost"},
    {"MallocManaged MemAllocManaged", kSetUp, kNothing, "cudaMallocManaged"},
    {"HostAlloc MemHostAlloc", kSetUp, kNothing, "cudaHostAlloc"},
    {"HostRegister MemHostRegister", kSetUp, kNothing, "cudaHostRegister"},
    {"StreamCreate*", kSetUp, kNothing, "cudaStreamCreate"},
    {"EventCreate*", kSetUp, kNothing, "cudaEventCreate"},
    {"MemPrefetchAsync", kOther, kNothing, "cudaMemPrefetchAsync"},
    {"*GetName", kTrivial},
    // Looking up a function or symbol, or its attributes, can load a module.
    {"*GetFunction* FuncLoad LibraryLoad*", kSetUp},
    {"Func* Kernel* Module* Library* GetSymbol* GetFunc*"},
    {"*Get* *Query* *Peek* *CallConfiguration* *Current* *IsCapturing* *CaptureMode* *ElapsedTime* "
     "*CanAccess* *TotalMem*",
     kTrivial},
    {"*Alloc* *Malloc* *Create* *Destroy* *Register* *Load* *Unload* *Init* *Instantiate* "
     "*PrimaryCtx* *Reset* *SetDevice* *Link*",
     kSetUp},
    {"*"},
});

bool matches(std::string_view patterns, const std::string& verb) {
  const std::size_t space = patterns.find(' ');
  return fnmatch(std::string(patterns.substr(0, space)).c_str(), verb.c_str(), 0) == 0 ||
         (space != patterns.npos && matches(patterns.substr(space + 1), verb));
}

}  // namespace

std::span<const CallRule> call_rules() { return kRules; }

const CallRule& rule_for(std::string_view name) {
  if (!name.starts_with("cu")) return kRules.back();
  const std::string verb(name.substr(name.starts_with("cuda") ? 4 : 2));
  return *std::ranges::find_if(kRules.begin(), kRules.end() - 1,
                               [&](const CallRule& rule) { return matches(rule.verbs, verb); });
}

HostWait host_wait(const CallRule& rule, const CallOperands& operands) {
  const auto [source, destination, freed] = operands;
  if (rule.kind == kRelease && freed != FreedMemory::kOther) return kNothing;
  if (!is_transfer(rule.kind) || rule.waits == kNothing || rule.waits == kDevice) return rule.waits;
  if (rule.kind == kAsynchronousCopy) {
    if (destination == Memory::kPageable || (on_host(source) && on_host(destination))) {
      return rule.waits;
    }
    return source == Memory::kPageable ? kStagingSpace : kNothing;
  }
  const auto on_gpu = [](Memory memory) {
    return memory == Memory::kDevice || memory == Memory::kArray;
  };
  return on_gpu(destination) && (rule.kind == kMemset || on_gpu(source)) ? kNothing : kStream;
}

bool needs_callback(std::string_view callback_name) {
  const std::string_view name = public_name(callback_name);
  const CallKind kind = call_kind(name);
  // Launches are the calls that come by the million, so they are seen once, in the driver. The
  // queries that nvcc's code and the runtime make around each are none of the program's.
  if (kind == kKernelLaunch) return !name.starts_with("cuda");
  return kind != kTrivial || !(callback_name.starts_with("__") || name.ends_with("KernelGetName") ||
                               name.ends_with("FuncGetName"));
}

}  // namespace stallmap::trace
