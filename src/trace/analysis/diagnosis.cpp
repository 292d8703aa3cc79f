#include "trace/analysis/diagnosis.hpp"

#include <algorithm>

#include "trace/analysis/thresholds.hpp"

namespace stallmap::trace {

Diagnosis::Diagnosis(const Process& process, const WorkIndex& work)
    : process_(process), work_(work) {
  for (const CallRecord& call : process.calls) {
    if (call.end - call.start < kShortestHold) continue;
    const CallKind kind = process.function(call).kind;
    if (is_copy(kind) || kind == CallKind::kRelease || kind == CallKind::kSetUp ||
        overhead(call, OverheadKind::kFullQueue) + overhead(call, OverheadKind::kLazyLoading) > 0) {
      lock_holders_.push_back(&call);
    }
  }
  std::ranges::sort(lock_holders_, {}, &CallRecord::end);
  find_first_graph_launches();
}

Nanoseconds Diagnosis::tracer_time(const CallRecord& call) const {
  const Nanoseconds time =
      overhead(call, OverheadKind::kTracer) + tracing_of_node_ * nodes_of(call);
  return std::min(time, interval(call).length());
}

Stall Diagnosis::begin(const CallRecord& call, Cause cause, Evidence evidence) const {
  Stall stall{cause, evidence, interval(call).length() - tracer_time(call)};
  stall.call = &call;
  return stall;
}

std::optional<Stall> Diagnosis::explain(const CallRecord& call) {
  const Function& function = process_.function(call);
  std::optional<Stall> stall = find_cause(call, function);
  if (stall) {
    blame_host_function(*stall);
    blame_pool(*stall, function);
  }
  follow(call, function);
  return stall;
}

std::optional<Stall> Diagnosis::find_cause(const CallRecord& call, const Function& function) const {
  if (function.kind == CallKind::kSleepForInput) {
    return begin(call, Cause::kSleepForInput, Evidence::kInferred);
  }
  if (function.kind == CallKind::kSleepForGpu) {
    Stall stall = begin(call, Cause::kSleepForGpu, Evidence::kInferred);
    wait_for_device(stall);
    return stall;
  }
  if (call.created_context != 0) return std::nullopt;
  if (auto stall = recorded_overhead(call)) return stall;
  const bool hung = call.end == 0 && is_synchronize(function.kind);
  if (!hung && interval(call).length() < kShortestWait) return std::nullopt;

  std::optional<Stall> stall = by_kind(call, function.kind);
  const bool explained =
      stall && stall->is_mostly(stall->transfer + (stall->awaited ? stall->waiting : 0));
  // Without kernel records, a call that can wait by itself is never known not to have.
  if ((explained || (stall && process_.light)) && !is_merely_slow_upload(*stall)) return stall;
  if (auto held = held_by_thread(call)) return held;
  if (stall && stall->awaited == nullptr && stall->cause != Cause::kMemoryRelease) {
    // An event or a busy copy engine can tie the call to any stream.
    const Nanoseconds wait = stall->waiting > 0 ? stall->waiting : stall->rest();
    if (wait >= kShortestHold) wait_for_anything(*stall, call.start + wait);
  }
  if (stall && !is_merely_slow_upload(*stall)) return stall;
  if (auto loading = lazy_loading(call)) return loading;
  if (auto queue = full_queue(call)) return queue;
  if (auto implicit = implicit_synchronization(call)) return implicit;
  if (auto first = first_graph_launch(call)) return first;
  // On a busy host, recording a graph's nodes can take several times its usual time.
  if (interval(call).length() < kMostTracingOfNode * nodes_of(call)) return std::nullopt;

  const Stall unexplained = begin(call, Cause::kUnexplained, Evidence::kNone);
  const Nanoseconds shortest = function.kind == CallKind::kSetUp ? kSlowCall : kShortestUnexplained;
  return unexplained.lost >= shortest ? std::optional(unexplained) : std::nullopt;
}

std::optional<Stall> Diagnosis::by_kind(const CallRecord& call, CallKind kind) const {
  if (is_synchronize(kind)) return synchronization(call, kind);
  if (is_copy(kind)) return copy(call, kind);
  if (kind == CallKind::kMemset && !process_.function(call).name.ends_with("Async")) {
    return copy(call, CallKind::kSynchronousCopy);
  }
  if (kind != CallKind::kRelease || interval(call).length() < kSlowCall) return std::nullopt;
  Stall stall = begin(call, Cause::kMemoryRelease, Evidence::kInferred);
  wait_for_device(stall);
  return stall;
}

std::optional<Stall> Diagnosis::recorded_overhead(const CallRecord& call) const {
  const Nanoseconds full = overhead(call, OverheadKind::kFullQueue);
  const Nanoseconds loading = overhead(call, OverheadKind::kLazyLoading);
  if (full == 0 && loading == 0) return std::nullopt;
  Stall stall =
      begin(call, full > loading ? Cause::kFullQueue : Cause::kLazyLoading, Evidence::kRecorded);
  if (stall.cause == Cause::kLazyLoading) {
    return stall.is_mostly(loading) ? std::optional(with_loading_wait(stall)) : std::nullopt;
  }
  // Behind short kernels the wait is small beside the call's own cost, which is not lost.
  if (stall.lost < kShortestHold) stall.lost = std::min(stall.lost, full);
  if (!stall.is_mostly(full)) return std::nullopt;
  wait_for_anything(stall, process_.end_of(call));
  stall.waiting = std::min(full, stall.lost);
  return stall;
}

std::optional<Stall> Diagnosis::synchronization(const CallRecord& call, CallKind kind) const {
  Stall stall = begin(call, Cause::kExplicitSynchronization, Evidence::kRecorded);
  if (is_query(process_.function(call).name)) stall.cause = Cause::kPolling;
  const Nanoseconds end = process_.end_of(call);
  if (process_.light || call.end == 0) {
    stall.waiting = stall.lost;
  } else if (kind == CallKind::kDeviceSynchronize) {
    wait_for_device(stall);
  } else if (kind == CallKind::kStreamSynchronize) {
    wait_for_stream(stall, call.stream, end, call.correlation);
  } else if (const auto record = event_records_.find(call.subject);
             record != event_records_.end()) {
    wait_for_stream(stall, record->second->stream, end, record->second->correlation);
  }
  if (stall.awaited == nullptr && stall.lost < kSlowCall && call.end != 0) return std::nullopt;
  return stall;
}

/// CUPTI's record covers a function's loading, but neither that of its module nor the wait for it.
std::optional<Stall> Diagnosis::lazy_loading(const CallRecord& call) const {
  const auto loads = [&](const CallRecord& other) {
    return other.thread == call.thread && overhead(other, OverheadKind::kLazyLoading) > 0;
  };
  // The runtime loads a library just before the first use of one of its kernels.
  const std::span from_here(&call, process_.calls.data() + process_.calls.size());
  const std::size_t reach =
      process_.function(call).name == "cuLibraryLoadData" ? kFirstUseCalls : 1;
  if (std::ranges::none_of(from_here.first(std::min(reach, from_here.size())), loads))
    return std::nullopt;
  return with_loading_wait(begin(call, Cause::kLazyLoading, Evidence::kInferred));
}

/// Loading is slow by itself, so work that ended early in the call only ran beside it.
Stall Diagnosis::with_loading_wait(const Stall& stall) const {
  Stall waited = stall;
  return wait_for_device(waited) && stall.is_mostly(waited.waiting) ? waited : stall;
}

/// Whatever its name, a long call has waited if it returns just as the GPU runs out of work.
std::optional<Stall> Diagnosis::implicit_synchronization(const CallRecord& call) const {
  Stall stall = begin(call, Cause::kImplicitSynchronization, Evidence::kInferred);
  if (stall.lost < kShortestUnexplained || !wait_for_device(stall)) return std::nullopt;
  if (stall.rest() > std::max(kWakeUp, stall.lost / 20)) return std::nullopt;
  // Among short kernels one always ends just before the call does, but they explain no long wait.
  const Awaited earlier = work_.ended_in({call.start, process_.end_of(call) + kClockError},
                                         call.correlation, [](const WorkRecord&) { return true; });
  return stall.is_mostly(earlier.busy) ? std::optional(stall) : std::nullopt;
}

std::optional<Stall> Diagnosis::full_queue(const CallRecord& call) const {
  if (interval(call).length() < kShortestUnexplained) return std::nullopt;
  const auto queued = work_.queued_by(call);
  if (queued.empty() || work_.backlog(queued.front()->stream, call) < kSmallestFullQueue) {
    return std::nullopt;
  }
  // A long call that returns just as a long kernel ends is no coincidence. Among short ones it is.
  Stall stall = begin(call, Cause::kFullQueue, Evidence::kInferred);
  if (!wait_for_anything(stall, process_.end_of(call)) ||
      !stall.is_mostly(stall.awaited->end - stall.awaited->start)) {
    return std::nullopt;
  }
  return stall;
}

}  // namespace stallmap::trace
