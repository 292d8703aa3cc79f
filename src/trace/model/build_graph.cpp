#include "trace/model/call_waits.hpp"
#include "trace/model/host_threads.hpp"
#include "trace/model/tracer_cost.hpp"
#include "trace/model/work_starts.hpp"
#include "trace/readers/large_vector.hpp"

namespace stallmap::trace {
namespace {

/// Lists nodes after all that they follow. Work can wait for work that was queued after it, so the
/// order of the calls would not do.
class TopologicalOrder {
 public:
  explicit TopologicalOrder(WaitGraph& graph) : graph_(graph), states_(graph.size()) {
    reserve_large(graph.order, graph.size());
    states_[WaitGraph::kOrigin] = State::kListed;
  }

  void add(NodeId last) {
    open(last);
    while (!path_.empty()) {
      const auto [node, next] = path_.back();
      const std::span edges = graph_.edges_into(node);
      if (next == edges.size()) {
        states_[node] = State::kListed;
        graph_.order.push_back(node);
        path_.pop_back();
        continue;
      }
      ++path_.back().second;
      // Only times that contradict each other close a circle.
      if (states_[edges[next].from] == State::kOpen)
        edges[next] = {WaitGraph::kOrigin, Reason::kProgramOrder, -1e18F};
      open(edges[next].from);
    }
  }

 private:
  enum class State : std::uint8_t { kNew, kOpen, kListed };

  void open(NodeId node) {
    if (states_[node] != State::kNew) return;
    states_[node] = State::kOpen;
    path_.emplace_back(node, 0);
  }

  WaitGraph& graph_;
  std::vector<State> states_;
  std::vector<std::pair<NodeId, std::size_t>> path_;  // each with its next edge
};

}  // namespace

WaitGraph build_graph(const Process& process, const Period& period) {
  WaitGraph graph(process, period);
  graph.tracing_of_graph_node = price_graph_nodes(graph);
  StreamOrder streams(graph);
  WorkStarts starts(graph, streams);
  CallWaits waits(graph, streams);
  const std::span all_work = graph.work.in_call_order();
  auto work = all_work.begin();
  const auto first_added = static_cast<NodeId>(graph.size());
  for (const CallRecord& call : process.calls) {
    for (; work != all_work.end() && (*work)->correlation < call.correlation; ++work)
      starts.connect(**work, nullptr);
    waits.enter(call);
    for (; work != all_work.end() && (*work)->correlation == call.correlation; ++work)
      starts.connect(**work, &call);
    streams.follow(call);
    waits.connect(call);
  }

  const auto after = std::ranges::find_if(process.calls, [&](const CallRecord& call) {
    return period.phase_of(process.span_of(call)) == Phase::kShutdown;
  });
  const std::span calls(process.calls.begin(), after);
  connect_host_threads(graph, calls);
  TopologicalOrder order(graph);
  NodeId added = first_added;
  for (const CallRecord& call : calls) {
    order.add(graph.node_of(call));
    for (const WorkRecord* piece : graph.work.queued_by(call)) order.add(graph.node_of(*piece));
    for (; added < graph.size() && graph.call_of(added) <= &call; ++added) {
      if (graph.call_of(added) != nullptr) order.add(added);
    }
  }
  return graph;
}

}  // namespace stallmap::trace
