#pragma once

// What recording added to the host's time.

#include "trace/model/graph.hpp"

namespace stallmap::trace {

/// The most that each node's record adds to a graph's launch, as on a busy host.
inline constexpr Nanoseconds kMostTracingOfGraphNode = 3'000;

struct GraphLaunches {
  std::vector<const CallRecord*> first;  // of each graph
  std::vector<const CallRecord*> later;
};
GraphLaunches graph_launches(const Process& process);

/// How many nodes the call launched; 0 unless it launches a graph.
Nanoseconds graph_nodes_of(const WaitGraph& graph, const CallRecord& call);

/// Untraced, a graph is launched again in microseconds whatever its size. So the time of a later
/// launch goes on its nodes' records, which CUPTI does not report as its own.
Nanoseconds price_graph_nodes(const WaitGraph& graph);

/// The call's length, less what CUPTI spent on its own needs.
Nanoseconds time_lost(const WaitGraph& graph, const CallRecord& call);

/// Shortens the period's calls and host code to what they would take untraced.
void remove_tracer_cost(WaitGraph& graph);

}  // namespace stallmap::trace
