#include "trace/findings/pricing.hpp"

namespace stallmap::trace {
namespace {

/// A line that waits this often in a row, with no pause, is in an inner loop.
constexpr std::size_t kShortestInnerLoop = 8;

}  // namespace

std::optional<Edit> batch_inner_loops(const Inquiry& inquiry, std::uint32_t proposal) {
  const WaitGraph& graph = inquiry.graph;
  std::vector<std::span<const CallRecord>> loops;  // the calls after the first wait, up to the last
  const CallRecord* first = nullptr;
  const CallRecord* last = nullptr;
  std::size_t waits = 0;
  const auto close = [&] {
    if (waits >= kShortestInnerLoop) loops.emplace_back(first + 1, last + 1);
    waits = 0;
  };
  const auto is_break = [&](const CallRecord& call) {
    return call.thread != first->thread ||
           graph.duration(graph.host_code_before(call)) >= kLongestLaunchGap;
  };
  for (const Stall& stall : inquiry.stalls) {
    if (stall.proposal == kNoProposal || stall.cause->holds_gpu()) continue;
    if (waits > 0 &&
        (stall.proposal != proposal || std::any_of(last + 1, stall.call + 1, is_break)))
      close();
    if (stall.proposal != proposal) continue;
    if (waits == 0) first = stall.call;
    // A read's copy and its synchronization are one wait.
    if (waits == 0 || stall.call != last + 1 || !is_synchronize(inquiry.kind(stall))) ++waits;
    last = stall.call;
  }
  close();
  // A line that waits from start to end is in the main loop, which cannot be batched. Chance breaks
  // that too, but not into pieces of one length.
  std::map<std::size_t, std::size_t> lengths;
  std::size_t alike = 0;
  for (const auto& loop : loops) alike = std::max(alike, ++lengths[loop.size()]);
  if (alike < 2 || 2 * alike < loops.size()) return std::nullopt;
  Edit edit;
  for (const CallRecord& call : std::views::join(loops)) {
    edit.shorten(graph.host_code_before(call), 0);
    edit.shorten(graph, graph.edges_into(graph.node_of(call)).front(), 0);
  }
  return edit;
}

}  // namespace stallmap::trace
