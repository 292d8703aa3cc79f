#pragma once

#include <deque>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "trace/analysis/stall.hpp"
#include "trace/analysis/thresholds.hpp"
#include "trace/analysis/work_index.hpp"

namespace stallmap::trace {

/// Decides, call by call, whether the host was held and why.
class Diagnosis {
 public:
  Diagnosis(const Process& process, const WorkIndex& work);

  /// Nothing if the call deserves no blame. Give it every call, in order: it follows events.
  std::optional<Stall> explain(const CallRecord& call);

  /// The part of a call that CUPTI spent on its own needs.
  [[nodiscard]] Nanoseconds tracer_time(const CallRecord& call) const;

 private:
  [[nodiscard]] std::optional<Stall> by_kind(const CallRecord& call, CallKind kind) const;
  [[nodiscard]] std::optional<Stall> recorded_overhead(const CallRecord& call) const;
  [[nodiscard]] std::optional<Stall> synchronization(const CallRecord& call, CallKind kind) const;
  [[nodiscard]] std::optional<Stall> copy(const CallRecord& call, CallKind kind) const;
  [[nodiscard]] std::optional<Stall> staged_upload(const CallRecord& call, const WorkRecord& upload,
                                                   Stall stall) const;
  [[nodiscard]] bool is_merely_slow_upload(const Stall& stall) const;
  [[nodiscard]] std::optional<Stall> full_queue(const CallRecord& call) const;
  [[nodiscard]] std::optional<Stall> implicit_synchronization(const CallRecord& call) const;
  [[nodiscard]] std::optional<Stall> lazy_loading(const CallRecord& call) const;
  [[nodiscard]] std::optional<Stall> held_by_thread(const CallRecord& call) const;

  // What earlier calls leave for later ones to pay.
  void follow(const CallRecord& call, const Function& function);
  [[nodiscard]] std::optional<Stall> find_cause(const CallRecord& call,
                                                const Function& function) const;
  void blame_host_function(Stall& stall) const;
  void blame_pool(Stall& stall, const Function& function);
  [[nodiscard]] std::optional<Stall> first_graph_launch(const CallRecord& call) const;
  [[nodiscard]] std::ptrdiff_t nodes_of(const CallRecord& call) const;
  void price_graph_nodes(const std::vector<const CallRecord*>& later);
  void find_first_graph_launches();

  /// Each sets `waiting` and `awaited`, and is false if no recorded work explains a wait.
  bool wait_for_stream(Stall& stall, std::uint32_t stream, Nanoseconds until,
                       std::uint32_t queued_before) const;
  bool wait_for_device(Stall& stall) const;
  bool wait_for_anything(Stall& stall, Nanoseconds until, Nanoseconds within = kWakeUp) const;

  [[nodiscard]] Stall with_loading_wait(const Stall& stall) const;
  [[nodiscard]] Stall begin(const CallRecord& call, Cause cause, Evidence evidence) const;
  [[nodiscard]] Interval interval(const CallRecord& call) const {
    return {call.start, process_.end_of(call)};
  }
  [[nodiscard]] Nanoseconds overhead(const CallRecord& call, OverheadKind kind) const;
  [[nodiscard]] Scope ordered_with(std::uint32_t stream) const;

  const Process& process_;
  const WorkIndex& work_;
  std::vector<const CallRecord*> lock_holders_;  // by end
  std::unordered_map<std::uint32_t, const CallRecord*> event_records_;
  bool waits_for_events_ = false;  // so far; if so, a stream may stand still by the program's wish
  std::deque<const CallRecord*> host_functions_;  // the calls that queued those that may be pending
  bool has_freed_to_pool_ = false;                // since the last synchronization
  bool is_pool_trimmed_ = false;
  std::unordered_set<const CallRecord*> slow_first_launches_;
  Nanoseconds tracing_of_node_ = 0;
};

}  // namespace stallmap::trace
