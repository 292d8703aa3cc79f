#pragma once

// A process as a graph of what had to wait for what. A node ends its duration after the last of its
// edges lets it start:
//
//   host code --> call --> host code --> call            each thread
//                   |                     ^
//                   v                     |
//                 work ----> marker ---> work             each stream
//
// A call has no duration: its own time is the lag of its first edge, which comes from the host code
// before it. So a call and a kernel are held in the same way, by the edge that ended last.

#include <array>
#include <span>
#include <vector>

#include "trace/model/period.hpp"
#include "trace/model/work_index.hpp"

namespace stallmap::trace {

using NodeId = std::uint32_t;
inline constexpr NodeId kNoNode = 0xffffffff;

enum class NodeKind : std::uint8_t {
  kOrigin,  // the start of the period
  kHostCode,
  kCall,
  kWork,
  kMarker,        // an event's record, or a wait for one
  kHostFunction,  // its length has no record, and is the delay that nothing else explains
  kJoin,          // ends when several streams have come so far
};

enum class Reason : std::uint8_t {
  kProgramOrder,
  kHandOver,  // from another thread
  kInput,
  kLaunch,
  kStreamOrder,
  kLegacyStream,
  kEvent,
  kCopyEngine,
  kHardwareQueue,
  kFullGpu,
  kHostFunction,
  kLoading,
  kObserved,  // it went on just as that ended, for a reason that has no record
  kHostWait,
  kFullQueue,
  kLock,
  kUnexplained,  // stands for an edge that is missing
};

struct Edge {
  NodeId from = kNoNode;
  Reason reason = Reason::kUnexplained;
  float lag = 0;  // in nanoseconds after `from` has ended
};

/// What an asynchronous call takes, and how soon after it an idle GPU starts the work.
inline constexpr Nanoseconds kLaunchLatency = 5'000;
/// A call returns within this long of the work that it waited for.
inline constexpr Nanoseconds kWakeUp = 200'000;
/// Shorter delays coincide with something else by chance too often.
inline constexpr Nanoseconds kShortestHold = 100'000;
/// The operating system alone can take a thread away for nearly this long.
inline constexpr Nanoseconds kShortestUnexplained = 1'000'000;

constexpr bool is_most_of(Nanoseconds part, Nanoseconds whole) { return 2 * part >= whole; }

/// The chain of edges that held a call, followed back to the call's start.
struct Holdup {
  Reason reason = Reason::kProgramOrder;  // of the last edge; this one if the call did not wait
  Nanoseconds waiting = 0;                // until the chain's work of other calls had ended
  Nanoseconds busy = 0;                   // how long that work ran
  const WorkRecord* main = nullptr;       // the longest run of what took most of the time
  const CallRecord* host_function = nullptr;
  std::uint32_t late_links = 0;  // a bit for the reason of each edge that ended in the second half

  [[nodiscard]] bool is_mostly_behind(Reason link) const {
    return (late_links >> static_cast<unsigned>(link) & 1U) != 0;
  }
  /// Whatever its name, a long call has waited if it returned just as long work ended.
  [[nodiscard]] bool accounts_for(Nanoseconds lost) const {
    return lost >= kShortestUnexplained && lost - waiting <= std::max(kWakeUp, lost / 20) &&
           is_most_of(busy, lost);
  }
};

class WaitGraph {
 public:
  static constexpr NodeId kOrigin = 0;

  /// Has a node for each call, for the host code before it and for each piece of work, but no edge.
  WaitGraph(const Process& recorded, const Period& ranked);

  const Process& process;
  const Period period;
  const WorkIndex work;
  Nanoseconds tracing_of_graph_node = 0;  // see tracer_cost.hpp

  [[nodiscard]] NodeId host_code_before(const CallRecord& call) const { return node_of(call) - 1; }
  [[nodiscard]] NodeId node_of(const CallRecord& call) const {
    return static_cast<NodeId>(2 + 2 * (&call - process.calls.data()));
  }
  [[nodiscard]] NodeId node_of(const WorkRecord& piece) const {
    return first_work_ + static_cast<NodeId>(&piece - process.work.data());
  }

  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] NodeKind kind(NodeId node) const {
    if (node >= first_added_) return added_[node - first_added_].kind;
    if (node >= first_work_) return NodeKind::kWork;
    if (node == kOrigin) return NodeKind::kOrigin;
    return node % 2 == 0 ? NodeKind::kCall : NodeKind::kHostCode;
  }
  /// The call that it is, leads to or was queued by. Null if none is on record.
  [[nodiscard]] const CallRecord* call_of(NodeId node) const;
  /// Null unless it is work.
  [[nodiscard]] const WorkRecord* work_of(NodeId node) const {
    return kind(node) == NodeKind::kWork ? &process.work[node - first_work_] : nullptr;
  }
  /// kUnknownStream for what is in none.
  [[nodiscard]] std::uint32_t stream_of(NodeId node) const;
  /// As recorded.
  [[nodiscard]] Nanoseconds end(NodeId node) const;
  [[nodiscard]] bool is_in_period(NodeId node) const {
    return end(node) > period.start && end(node) - Nanoseconds(duration(node)) < period.end;
  }

  [[nodiscard]] float duration(NodeId node) const { return nodes_[node].duration; }
  [[nodiscard]] float& duration(NodeId node) { return nodes_[node].duration; }
  [[nodiscard]] std::span<const Edge> edges_into(NodeId node) const {
    return {edges.data() + nodes_[node].first_edge, nodes_[node].edges};
  }
  [[nodiscard]] std::span<Edge> edges_into(NodeId node) {
    return {edges.data() + nodes_[node].first_edge, nodes_[node].edges};
  }
  /// The first one with that reason, or null.
  [[nodiscard]] const Edge* edge_into(NodeId node, Reason reason) const;

  /// The edge that ended last, or null if the node has none.
  [[nodiscard]] const Edge* holder(NodeId node) const;
  /// How much later than all other edges that one ended.
  [[nodiscard]] Nanoseconds time_held(NodeId node) const;
  [[nodiscard]] Holdup holdup(const CallRecord& call) const {
    return holdup(call, holder(node_of(call)));
  }
  /// The same if `last` were the edge that ended last.
  [[nodiscard]] Holdup holdup(const CallRecord& call, const Edge* last) const;

  // For building it.
  NodeId add_node(NodeKind kind, const CallRecord* call);
  void connect(NodeId node, Nanoseconds duration, std::span<const Edge> into);
  void set_end(NodeId added, Nanoseconds end) { added_[added - first_added_].end = end; }

  std::vector<Edge> edges;
  /// The nodes up to the period's end, each after those that it follows.
  std::vector<NodeId> order;
  /// The period ends with its work and with these: the last calls of the threads that queue work.
  std::vector<NodeId> last_calls;

 private:
  struct NodeLinks {
    std::uint32_t first_edge = 0;
    std::uint32_t edges = 0;
    float duration = 0;
  };
  struct AddedNode {
    NodeKind kind;
    const CallRecord* call;
    Nanoseconds end;
  };

  [[nodiscard]] Nanoseconds arrival(const Edge& edge) const {
    return end(edge.from) + static_cast<Nanoseconds>(edge.lag);
  }

  NodeId first_work_;
  NodeId first_added_;
  std::vector<NodeLinks> nodes_;
  std::vector<AddedNode> added_;
};

/// Replaying it gives the recorded times.
WaitGraph build_graph(const Process& process, const Period& period);

}  // namespace stallmap::trace
