#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "trace/model/graph.hpp"

namespace stallmap::trace {

using Edges = std::vector<Edge>;

/// What CUDA's rules make the next thing in each stream follow. Give it the calls in order. The
/// edges that it hands out have no lag yet.
class StreamOrder {
 public:
  explicit StreamOrder(WaitGraph& graph) : graph_(graph) {}

  /// Adds the edges of work that started by `latest`, and makes it the last in its stream. An edge
  /// that the times contradict, as when two threads race, is left out.
  void queue(const WorkRecord& work, Nanoseconds latest, bool may_be_tied, Edges& edges);

  /// Follows a call that records an event, waits for one or queues a host function.
  void follow(const CallRecord& call);

  /// Adds what a call waits for by its rule, as far as that had ended by `latest`.
  void await(const CallRecord& call, HostWait wait, Nanoseconds latest, Edges& edges);

  /// The host function that kept something with these edges from going on until `time`, if any can
  /// have.
  NodeId blame_host_function(const Edges& edges, Nanoseconds time);
  /// The host functions behind these edges have run, and after a device synchronization all have.
  void pass_host_functions(const Edges& edges, bool is_device_wide);

  /// Whether a stream may be waiting for an event that the trace does not name.
  [[nodiscard]] bool has_unknown_waits() const { return has_unknown_waits_; }

 private:
  struct Join {
    NodeId node = kNoNode;
    std::map<std::uint32_t, NodeId> newer;  // by stream
  };
  struct ContextOrder {
    Join all;
    Join blocking;
    NodeId legacy = kNoNode;
    NodeId gate = kNoNode;  // cuCtxWaitEvent's
  };
  struct StreamState {
    StreamFlags flags = StreamFlags::kUnknown;
    ContextOrder* context = nullptr;
    NodeId last = kNoNode;
    NodeId last_work = kNoNode;
    NodeId followed_legacy = kNoNode;
    NodeId followed_gate = kNoNode;
  };

  StreamState& stream(std::uint32_t id, std::uint32_t context = 0);
  NodeId joined(Join& join);
  bool link(Edges& edges, NodeId from, Reason reason, Nanoseconds latest = INT64_MAX) const;
  void append(std::uint32_t id, NodeId node, Nanoseconds latest, bool may_be_tied, Edges& edges);
  void settle(NodeId node);
  void mark_passed(const Edges& edges);
  [[nodiscard]] NodeId recorded(std::uint32_t event) const;

  WaitGraph& graph_;
  std::map<std::uint32_t, ContextOrder> contexts_;
  std::unordered_map<std::uint32_t, StreamState> streams_;
  std::unordered_map<std::uint32_t, NodeId> events_;
  std::deque<NodeId> host_functions_;  // that may not have run yet
  std::vector<bool> is_passed_;        // by node: something behind it has gone on
  bool has_unknown_waits_ = false;
};

}  // namespace stallmap::trace
