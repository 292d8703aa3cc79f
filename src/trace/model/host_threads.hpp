#pragma once

#include "trace/model/graph.hpp"

namespace stallmap::trace {

/// Connects the host code before each of the calls, and ties together the threads that take turns.
void connect_host_threads(WaitGraph& graph, std::span<const CallRecord> calls);

}  // namespace stallmap::trace
