#include "trace/model/stream_order.hpp"

#include <utility>

namespace stallmap::trace {
namespace {

/// Older ones are taken to have run, since some programs queue them by the thousand.
constexpr std::size_t kMostPendingHostFunctions = 16;

}  // namespace

StreamOrder::StreamState& StreamOrder::stream(std::uint32_t id, std::uint32_t context) {
  const auto [found, is_new] = streams_.try_emplace(id);
  if (is_new) {
    const StreamRecord& record = graph_.process.stream(id);
    found->second = {record.flags, &contexts_[record.context != 0 ? record.context : context]};
  }
  return found->second;
}

NodeId StreamOrder::recorded(std::uint32_t event) const {
  const auto found = events_.find(event);
  return found == events_.end() ? kNoNode : found->second;
}

bool StreamOrder::link(Edges& edges, NodeId from, Reason reason, Nanoseconds latest) const {
  if (from == kNoNode || graph_.end(from) > latest) return false;
  edges.push_back({from, reason});
  return true;
}

/// What takes no time on record ends with the last of its edges.
void StreamOrder::settle(NodeId node) {
  Nanoseconds end = 0;
  for (const Edge& edge : graph_.edges_into(node)) end = std::max(end, graph_.end(edge.from));
  graph_.set_end(node, end + static_cast<Nanoseconds>(graph_.duration(node)));
}

/// Each join builds on the last, so that it needs edges only from the streams that have moved on.
NodeId StreamOrder::joined(Join& join) {
  if (join.newer.empty()) return join.node;
  Edges edges;
  link(edges, join.node, Reason::kProgramOrder);
  for (const auto& [id, node] : join.newer) link(edges, node, Reason::kProgramOrder);
  join = {graph_.add_node(NodeKind::kJoin, nullptr)};
  graph_.connect(join.node, 0, edges);
  settle(join.node);
  return join.node;
}

void StreamOrder::append(std::uint32_t id, NodeId node, Nanoseconds latest, bool may_be_tied,
                         Edges& edges) {
  StreamState& own = stream(id);
  ContextOrder& context = *own.context;
  // A kernel may begin before the one ahead of it has ended.
  if (!link(edges, own.last, Reason::kStreamOrder, latest)) {
    link(edges, own.last_work, Reason::kStreamOrder);
  }
  own.last = context.all.newer[id] = node;
  if (std::exchange(own.followed_gate, context.gate) != context.gate) {
    link(edges, context.gate, Reason::kEvent, latest);
  }
  if (may_be_tied && are_tied(own.flags, StreamFlags::kBlocking)) {
    link(edges, joined(context.blocking), Reason::kLegacyStream, latest);
    context.legacy = node;
  }
  if (may_be_tied && are_tied(own.flags, StreamFlags::kLegacy)) {
    if (own.followed_legacy != context.legacy &&
        link(edges, context.legacy, Reason::kLegacyStream, latest)) {
      own.followed_legacy = context.legacy;
    }
    context.blocking.newer[id] = node;
  }
}

void StreamOrder::queue(const WorkRecord& work, Nanoseconds latest, bool may_be_tied,
                        Edges& edges) {
  StreamState& own = stream(work.stream, work.context);
  append(work.stream, graph_.node_of(work), latest, may_be_tied, edges);
  own.last_work = own.last;
}

void StreamOrder::follow(const CallRecord& call) {
  const CallKind kind = graph_.process.kind(call);
  const bool records = kind == CallKind::kEventRecord || kind == CallKind::kContextEventRecord;
  const bool waits = kind == CallKind::kStreamWaitEvent || kind == CallKind::kContextWaitEvent;
  const bool is_function = kind == CallKind::kHostFunction;
  if (call.failed != 0 || !(records || waits || is_function)) return;
  if (call.stream == kUnknownStream && !is_function) {
    has_unknown_waits_ |= waits;
    if (records) events_.erase(call.subject);
    return;
  }
  Edges edges{{graph_.host_code_before(call), Reason::kLaunch}};
  if (waits) link(edges, recorded(call.subject), Reason::kEvent);
  if (kind == CallKind::kContextEventRecord) {
    link(edges, joined(stream(call.stream).context->all), Reason::kEvent);
  }
  // Added nodes are settled by number, so what this one follows must have its number first.
  if (graph_.process.stream_flags(call.stream) == StreamFlags::kLegacy) {
    joined(stream(call.stream).context->blocking);
  }
  const NodeId node =
      graph_.add_node(is_function ? NodeKind::kHostFunction : NodeKind::kMarker, &call);
  if (queues_marker(kind) && call.stream != kUnknownStream) {
    append(call.stream, node, INT64_MAX, true, edges);
  }
  graph_.connect(node, 0, edges);
  settle(node);
  if (kind == CallKind::kContextWaitEvent) stream(call.stream).context->gate = node;
  if (records) events_[call.subject] = node;
  if (is_function) host_functions_.push_back(node);
  if (host_functions_.size() > kMostPendingHostFunctions) host_functions_.pop_front();
}

void StreamOrder::await(const CallRecord& call, HostWait wait, Nanoseconds latest, Edges& edges) {
  if (wait == HostWait::kEvent) link(edges, recorded(call.subject), Reason::kHostWait, latest);
  if (wait == HostWait::kStream && call.stream != kUnknownStream) {
    StreamState& own = stream(call.stream);
    if (synchronizes_ties(own.flags)) {
      link(edges, joined(own.context->blocking), Reason::kLegacyStream, latest);
    }
    if (!link(edges, own.last, Reason::kHostWait, latest)) {
      link(edges, own.last_work, Reason::kHostWait, latest);
    }
  }
  if (wait != HostWait::kDevice) return;
  // Where the record does not name the context, it can be any that ran out of work in time.
  const ContextOrder* named =
      graph_.process.stream(call.stream).context != 0 ? stream(call.stream).context : nullptr;
  for (auto& [id, context] : contexts_) {
    if (named == nullptr || named == &context) {
      link(edges, joined(context.all), Reason::kHostWait, latest);
    }
  }
}

void StreamOrder::mark_passed(const Edges& edges) {
  is_passed_.resize(graph_.size());
  for (Edges open = edges; !open.empty();) {
    const NodeId node = open.back().from;
    open.pop_back();
    if (graph_.kind(node) <= NodeKind::kWork || is_passed_[node]) continue;
    is_passed_[node] = true;
    std::ranges::copy(graph_.edges_into(node), std::back_inserter(open));
  }
}

/// A process runs its host functions one at a time. So a quick one in the way is held by a slow one
/// in any other stream, and the oldest that may still be running is blamed.
NodeId StreamOrder::blame_host_function(const Edges& edges, Nanoseconds time) {
  if (host_functions_.empty()) return kNoNode;
  mark_passed(edges);
  const auto is_in_the_way = [&](NodeId node) {
    return is_passed_[node] || graph_.stream_of(node) == kUnknownStream;
  };
  const auto oldest =
      std::ranges::find_if(host_functions_, [&](NodeId node) { return graph_.end(node) <= time; });
  if (oldest == host_functions_.end() || std::ranges::none_of(host_functions_, is_in_the_way))
    return kNoNode;
  graph_.duration(*oldest) = static_cast<float>(time - graph_.end(*oldest));
  for (NodeId node = *oldest; node < graph_.size(); ++node) settle(node);
  return *oldest;
}

void StreamOrder::pass_host_functions(const Edges& edges, bool is_device_wide) {
  if (host_functions_.empty()) return;
  mark_passed(edges);
  std::erase_if(host_functions_, [&](NodeId node) { return is_device_wide || is_passed_[node]; });
}

}  // namespace stallmap::trace
