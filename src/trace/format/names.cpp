#include "trace/format/names.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace stallmap::trace {
namespace {

bool is_trivial(std::string_view verb) {
  // Looking up a function or symbol, or its attributes, can load a module.
  if (starts_with_any(verb, {"Func", "Kernel", "Module", "Library", "GetSymbol", "GetFunc"}) &&
      !verb.ends_with("GetName")) {
    return false;
  }
  return contains_any(verb, {"Get", "Query", "Peek", "CallConfiguration", "Current", "IsCapturing",
                             "CaptureMode", "ElapsedTime", "CanAccess", "TotalMem"});
}

}  // namespace

std::string_view public_name(std::string_view callback_name) {
  if (callback_name.starts_with("__")) callback_name.remove_prefix(2);
  return callback_name.substr(0, callback_name.find('_'));
}

CallKind call_kind(std::string_view name) {
  using enum CallKind;
  if (!name.starts_with("cu")) return kOther;
  const std::string_view verb = name.substr(name.starts_with("cuda") ? 4 : 2);
  const bool asynchronous = verb.ends_with("Async");
  if (starts_with_any(verb, {"LaunchKernel", "LaunchCooperativeKernel"}) &&
      !verb.ends_with("MultiDevice")) {
    return kKernelLaunch;
  }
  if (verb == "GraphLaunch") return kGraphLaunch;
  if (verb.starts_with("Memcpy")) return asynchronous ? kAsynchronousCopy : kSynchronousCopy;
  if (verb.starts_with("Memset")) return kMemset;
  if (verb == "StreamSynchronize" || verb == "StreamQuery") return kStreamSynchronize;
  if (verb == "EventSynchronize" || verb == "EventQuery") return kEventSynchronize;
  if (verb.ends_with("Synchronize")) return kDeviceSynchronize;
  if (verb.starts_with("EventRecord")) return kEventRecord;
  if (verb == "StreamWaitEvent") return kStreamWaitEvent;
  if (verb == "CtxRecordEvent") return kContextEventRecord;
  if (verb == "CtxWaitEvent") return kContextWaitEvent;
  if (verb == "LaunchHostFunc" || verb == "StreamAddCallback") return kHostFunction;
  if (!asynchronous &&
      starts_with_any(verb, {"Free", "MemFree", "HostUnregister", "MemHostUnregister", "MemUnmap",
                             "ArrayDestroy", "IpcCloseMemHandle"})) {
    return kRelease;
  }
  if (is_trivial(verb)) return kTrivial;
  if (contains_any(verb,
                   {"Alloc", "Malloc", "Create", "Destroy", "Register", "Load", "Unload", "Init",
                    "Instantiate", "PrimaryCtx", "Reset", "SetDevice", "Link", "GetFunction"})) {
    return kSetUp;
  }
  return kOther;
}

bool needs_callback(std::string_view callback_name) {
  const std::string_view name = public_name(callback_name);
  const CallKind kind = call_kind(name);
  // Launches are the calls that come by the million, so they are seen once, in the driver. The
  // queries that nvcc's code and the runtime make around each are none of the program's.
  if (kind == CallKind::kKernelLaunch) return !name.starts_with("cuda");
  return kind != CallKind::kTrivial ||
         !(callback_name.starts_with("__") || name.ends_with("KernelGetName") ||
           name.ends_with("FuncGetName"));
}

std::string demangle_trusted(const std::string& symbol) {
  // Without this, a C function named `f` would be read as the type float.
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  return text ? text.get() : symbol;
}

bool kernel_matches(std::string_view symbol, std::string_view name, std::string_view wanted) {
  return symbol == wanted || name.find(wanted) != std::string::npos;
}

}  // namespace stallmap::trace
