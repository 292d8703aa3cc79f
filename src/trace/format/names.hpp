#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace stallmap::trace {

using Words = std::initializer_list<std::string_view>;

inline bool starts_with_any(std::string_view name, Words prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

inline bool contains_any(std::string_view name, Words parts) {
  return std::ranges::any_of(parts, [&](auto part) { return name.find(part) != name.npos; });
}

enum class CallKind : std::uint8_t {
  kOther,
  kTrivial,  // reads or sets host state, and is only counted
  kSetUp,    // allocates, creates or loads
  kKernelLaunch,
  kGraphLaunch,
  kSynchronousCopy,
  kAsynchronousCopy,
  kMemset,
  kRelease,
  kDeviceSynchronize,
  kStreamSynchronize,
  kEventSynchronize,
  kEventRecord,
  kStreamWaitEvent,
  kContextEventRecord,
  kContextWaitEvent,
  kHostFunction,
  // No calls, but the sleeps that the analysis puts among them.
  kSleepForGpu,
  kSleepForInput,
};

/// The name as programmers write it: `cudaMemcpy` for CUPTI's `cudaMemcpy_ptds_v7000`.
std::string_view public_name(std::string_view callback_name);

/// Takes the public name of a runtime or driver function.
CallKind call_kind(std::string_view name);

/// Whether the recorder follows the function with this name of CUPTI's.
bool needs_callback(std::string_view callback_name);

constexpr bool is_synchronize(CallKind kind) {
  return kind == CallKind::kDeviceSynchronize || kind == CallKind::kStreamSynchronize ||
         kind == CallKind::kEventSynchronize;
}

constexpr bool is_copy(CallKind kind) {
  return kind == CallKind::kSynchronousCopy || kind == CallKind::kAsynchronousCopy;
}

/// A query is recorded only as a loop that ends with the work, and so counts as a synchronization.
constexpr bool is_query(std::string_view name) {
  return name.ends_with("StreamQuery") || name.ends_with("EventQuery");
}

/// The recorder takes the stack of each such call before its wait, which hides the cost and still
/// names a call that never returns.
constexpr bool always_has_stack(CallKind kind) {
  return is_synchronize(kind) || is_copy(kind) || kind == CallKind::kMemset ||
         kind == CallKind::kRelease;
}

/// The C++ spelling of a symbol of this very process, or the symbol itself if it is not mangled.
/// A forged symbol could exhaust the memory: `demangle` is for those that come from files.
std::string demangle_trusted(const std::string& symbol);

/// Whether `--callers wanted` means the kernel with this symbol and C++ name.
bool kernel_matches(std::string_view symbol, std::string_view name, std::string_view wanted);

}  // namespace stallmap::trace
