#include "trace/model/graph.hpp"

#include <unordered_map>

#include "trace/readers/large_vector.hpp"

namespace stallmap::trace {
namespace {

/// Ends a walk that gets no earlier, as around a circle in a damaged trace.
constexpr int kMostStepsInPlace = 1024;

struct Share {
  Nanoseconds total = 0;
  Nanoseconds longest = -1;
  const WorkRecord* work = nullptr;
};

}  // namespace

WaitGraph::WaitGraph(const Process& recorded, const Period& ranked)
    : process(recorded),
      period(ranked),
      work(recorded),
      first_work_(static_cast<NodeId>(1 + 2 * recorded.calls.size())),
      first_added_(static_cast<NodeId>(first_work_ + recorded.work.size())) {
  reserve_large(nodes_, first_added_ + 2 * recorded.calls.size());
  reserve_large(edges, 2 * std::size_t{first_added_});
  nodes_.resize(first_added_);
}

const CallRecord* WaitGraph::call_of(NodeId node) const {
  if (node >= first_added_) return added_[node - first_added_].call;
  if (const WorkRecord* piece = work_of(node)) return process.call(piece->correlation);
  return node == kOrigin ? nullptr : &process.calls[(node - 1) / 2];
}

std::uint32_t WaitGraph::stream_of(NodeId node) const {
  if (const WorkRecord* piece = work_of(node)) return piece->stream;
  const CallRecord* call = node >= first_added_ ? call_of(node) : nullptr;
  return call != nullptr && queues_marker(process.kind(*call)) ? call->stream : kUnknownStream;
}

Nanoseconds WaitGraph::end(NodeId node) const {
  if (node >= first_added_) return added_[node - first_added_].end;
  if (node >= first_work_) return process.work[node - first_work_].end;
  if (node == kOrigin) return period.start;
  const CallRecord& call = process.calls[(node - 1) / 2];
  return node % 2 == 0 ? process.end_of(call) : call.start;
}

const Edge* WaitGraph::edge_into(NodeId node, Reason reason) const {
  const std::span into = edges_into(node);
  const auto found = std::ranges::find(into, reason, &Edge::reason);
  return found == into.end() ? nullptr : &*found;
}

const Edge* WaitGraph::holder(NodeId node) const {
  const Edge* last = nullptr;
  for (const Edge& edge : edges_into(node)) {
    if (last == nullptr || arrival(edge) >= arrival(*last)) last = &edge;
  }
  return last;
}

Nanoseconds WaitGraph::time_held(NodeId node) const {
  const Edge* last = holder(node);
  if (last == nullptr) return 0;
  Nanoseconds ready = period.start;
  for (const Edge& edge : edges_into(node)) {
    if (&edge != last) ready = std::max(ready, arrival(edge));
  }
  return std::max<Nanoseconds>(0, arrival(*last) - ready);
}

Holdup WaitGraph::holdup(const CallRecord& call, const Edge* last) const {
  Holdup found;
  std::unordered_map<std::uint64_t, Share> shares;
  Nanoseconds largest_share = -1;
  Interval rest = process.span_of(call);  // of the call, before the nodes so far
  const Nanoseconds length = rest.length();
  int steps_in_place = 0;
  for (const Edge* edge = last; edge != nullptr && steps_in_place++ < kMostStepsInPlace;
       edge = holder(edge->from)) {
    const NodeId node = edge->from;
    const NodeKind what = kind(node);
    const bool is_host = what <= NodeKind::kCall && edge->reason != Reason::kLock;
    if (is_host || end(node) <= call.start) break;
    if (edge == last) found.reason = edge->reason;
    const Interval ran{std::max(call.start, end(node) - Nanoseconds(duration(node))),
                       std::min(end(node), rest.end)};
    if (is_most_of(ran.end - call.start, length))
      found.late_links |= 1U << static_cast<unsigned>(edge->reason);
    if (ran.start < rest.end) steps_in_place = 0;
    rest.end = std::min(rest.end, ran.start);

    const WorkRecord* piece = work_of(node);
    if (piece != nullptr && piece->correlation == call.correlation) {
      // A copy from host to host is timed from before its wait.
      if (!is_between_hosts(*piece))
        rest.end = std::min(ran.end, std::max(call.start, piece->start));
      continue;
    }
    // Without kernel records, the chain lacks most of its links.
    if (process.light || (piece == nullptr && what != NodeKind::kHostFunction)) continue;
    found.waiting = std::max(found.waiting, ran.end - call.start);
    if (piece == nullptr) {
      if (ran.length() > 0) found.host_function = call_of(node);
      continue;
    }
    found.busy += ran.length();
    Share& share = shares[likeness(*piece)];
    share.total += ran.length();
    if (ran.length() > share.longest) share = {share.total, ran.length(), piece};
    if (share.total > largest_share) {
      largest_share = share.total;
      found.main = share.work;
    }
  }
  return found;
}

NodeId WaitGraph::add_node(NodeKind kind, const CallRecord* call) {
  added_.push_back({kind, call, 0});
  nodes_.emplace_back();
  return static_cast<NodeId>(nodes_.size() - 1);
}

void WaitGraph::connect(NodeId node, Nanoseconds duration, std::span<const Edge> into) {
  nodes_[node] = {static_cast<std::uint32_t>(edges.size()), static_cast<std::uint32_t>(into.size()),
                  static_cast<float>(duration)};
  edges.insert(edges.end(), into.begin(), into.end());
}

}  // namespace stallmap::trace
