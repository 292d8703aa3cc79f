// Waits that an earlier call has caused, and that have no record of their own: host functions, the
// trimming of a memory pool, and the upload of a new graph.

#include <algorithm>
#include <utility>

#include "support/statistics.hpp"
#include "trace/analysis/diagnosis.hpp"

namespace stallmap::trace {
namespace {

/// Older ones are taken to have run, since some programs queue them by the thousand.
constexpr std::size_t kMostPendingHostFunctions = 16;

Nanoseconds median_or(Nanoseconds otherwise, const Series& times) {
  return times.values.empty() ? otherwise : static_cast<Nanoseconds>(times.median());
}

}  // namespace

void Diagnosis::follow(const CallRecord& call, const Function& function) {
  if (function.kind == CallKind::kEventRecord) event_records_[call.subject] = &call;
  if (function.kind == CallKind::kStreamWaitEvent) waits_for_events_ = true;
  if (call.failed != 0) return;
  if (function.kind == CallKind::kOther && function.name.ends_with("FreeAsync")) {
    has_freed_to_pool_ = true;
  }
  if (is_synchronize(function.kind)) has_freed_to_pool_ = false;
  if (function.kind == CallKind::kHostFunction) {
    if (host_functions_.size() == kMostPendingHostFunctions) host_functions_.pop_front();
    host_functions_.push_back(&call);
  }
  if (function.kind == CallKind::kDeviceSynchronize) host_functions_.clear();
  if (function.kind == CallKind::kStreamSynchronize) {
    std::erase_if(host_functions_,
                  [&](const auto* queued) { return queued->stream == call.stream; });
  }
}

/// A process runs its host functions one at a time. So a quick one in the awaited stream is held by
/// a slow one in any other, and the oldest that may still be running is named.
void Diagnosis::blame_host_function(Stall& stall) const {
  const CallRecord& call = *stall.call;
  const bool waits_for_stream = stall.cause == Cause::kExplicitSynchronization ||
                                stall.cause == Cause::kPolling ||
                                stall.cause == Cause::kLegacyStream;
  if (host_functions_.empty() || !waits_for_stream || process_.light || call.end == 0 ||
      stall.lost < kShortestUnexplained) {
    return;
  }
  const bool has_stream = process_.function(call).kind == CallKind::kStreamSynchronize;
  const auto is_in_the_way = [&](const CallRecord* queued) {
    return !has_stream || queued->stream == kUnknownStream || queued->stream == call.stream;
  };
  const Awaited work = work_.ended_in({call.start, call.end + kClockError}, call.correlation,
                                      [](const WorkRecord&) { return true; });
  if (stall.is_mostly(work.busy) || std::ranges::none_of(host_functions_, is_in_the_way)) return;
  const auto oldest = std::ranges::find_if(host_functions_, [&](const CallRecord* queued) {
    return !work_.has_passed(queued->stream, *queued, call.start);
  });
  if (oldest == host_functions_.end()) return;
  stall.cause = Cause::kHostFunction;
  stall.evidence = Evidence::kInferred;
  stall.host_function = *oldest;
  stall.awaited = nullptr;
  stall.waiting = stall.lost;
}

/// By default a pool gives its free memory back at the next synchronization, which therefore
/// outlasts its work. The next allocation must then fetch the memory again.
void Diagnosis::blame_pool(Stall& stall, const Function& function) {
  bool is_to_blame = false;
  if (stall.cause == Cause::kExplicitSynchronization && has_freed_to_pool_) {
    is_pool_trimmed_ = stall.rest() >= kWakeUp;
    if (is_pool_trimmed_) stall.trimming = stall.rest();
    is_to_blame = stall.is_mostly(stall.trimming);
  } else if (stall.cause == Cause::kUnexplained && function.kind == CallKind::kSetUp) {
    is_to_blame = is_pool_trimmed_ && function.name.ends_with("Async");
  }
  if (!is_to_blame) return;
  stall.cause = Cause::kPoolTrimming;
  stall.evidence = Evidence::kInferred;
}

std::ptrdiff_t Diagnosis::nodes_of(const CallRecord& call) const {
  const bool is_graph = process_.function(call).kind == CallKind::kGraphLaunch;
  return is_graph ? std::ssize(work_.queued_by(call)) : 0;
}

/// Untraced, a graph is launched again in microseconds whatever its size. So the time of a later
/// launch goes on its nodes' records, which CUPTI does not report as its own.
void Diagnosis::price_graph_nodes(const std::vector<const CallRecord*>& later) {
  Series per_node;
  for (const CallRecord* call : later) {
    if (const auto nodes = nodes_of(*call); nodes > 0) {
      per_node.add(static_cast<double>(interval(*call).length()) / static_cast<double>(nodes));
    }
  }
  tracing_of_node_ = std::min(median_or(kUsualTracingOfNode, per_node), kMostTracingOfNode);
}

/// Every launch of a large graph takes long, so a first launch is held against the later ones.
void Diagnosis::find_first_graph_launches() {
  std::vector<const CallRecord*> first;
  std::vector<const CallRecord*> later;
  std::unordered_set<std::uint32_t> launched;
  bool has_new_graph = false;  // which may have the handle of one that was destroyed
  for (const CallRecord& call : process_.calls) {
    const Function& function = process_.function(call);
    if (function.kind == CallKind::kSetUp && contains_any(function.name, {"GraphInstantiate"})) {
      has_new_graph = true;
    }
    if (function.kind != CallKind::kGraphLaunch) continue;
    // In a window, a graph that is new to the records need not be new.
    const bool is_new = launched.insert(call.subject).second && !process_.has_window();
    (std::exchange(has_new_graph, false) || is_new ? first : later).push_back(&call);
  }
  price_graph_nodes(later);
  const auto own_time = [&](const CallRecord* call) {
    return interval(*call).length() - tracer_time(*call);
  };
  Series usual;
  for (const CallRecord* call : later) usual.add(static_cast<double>(own_time(call)));
  const Nanoseconds shortest = std::max(kShortestHold, 2 * median_or(0, usual));
  for (const CallRecord* call : first) {
    // The tracer's part varies by up to a quarter from launch to launch.
    if (own_time(call) >= std::max(shortest, tracer_time(*call) / 4))
      slow_first_launches_.insert(call);
  }
}

std::optional<Stall> Diagnosis::first_graph_launch(const CallRecord& call) const {
  if (!slow_first_launches_.contains(&call)) return std::nullopt;
  return with_loading_wait(begin(call, Cause::kFirstGraphLaunch, Evidence::kInferred));
}

}  // namespace stallmap::trace
