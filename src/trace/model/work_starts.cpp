#include "trace/model/work_starts.hpp"

namespace stallmap::trace {
namespace {

/// Between two pieces of work that are both queued in a stream.
constexpr Nanoseconds kQueuedGap = 1'500;
/// Work that starts this soon after work in another stream ends is taken to have waited for it.
constexpr Nanoseconds kCrossStreamGap = 30'000;

Nanoseconds usual_lag(const Edge& edge) {
  return edge.reason == Reason::kLaunch ? kLaunchLatency : kQueuedGap;
}

}  // namespace

double share_of_gpu(const Process& process, const WorkRecord& kernel) {
  const auto device = process.devices.find(kernel.device);
  if (device == process.devices.end() || kernel.shape.blocks == 0) return 0;
  const DeviceRecord& room = device->second;
  constexpr std::uint32_t kWarp = 32;
  const std::uint32_t threads = (kernel.shape.threads_per_block + kWarp - 1) / kWarp * kWarp;
  const auto fitting = [](std::uint32_t have, std::uint32_t need) {
    return need == 0 ? UINT32_MAX : std::max(have / need, 1U);
  };
  const double resident =
      std::min({room.blocks, fitting(room.threads, threads),
                fitting(room.registers, threads * kernel.shape.registers_per_thread),
                fitting(room.shared_bytes, kernel.shape.shared_kibibytes * 1024U)});
  return kernel.shape.blocks /
         std::max<double>(resident * room.multiprocessors, kernel.shape.blocks);
}

Edge WorkStarts::launch_of(const WorkRecord& work, const CallRecord* call) const {
  if (call == nullptr) return {WaitGraph::kOrigin, Reason::kUnexplained};
  const CallKind kind = graph_.process.kind(*call);
  // A graph starts during its launch only because recording its nodes draws that out.
  const bool may_wait =
      is_transfer(kind) && graph_.process.wait_of(*call, &work) != HostWait::kNothing;
  const bool starts_in_call =
      kind != CallKind::kGraphLaunch &&
      work.start < graph_.process.end_of(*call) - (may_wait ? 0 : kClockError);
  return {starts_in_call ? graph_.host_code_before(*call) : graph_.node_of(*call), Reason::kLaunch};
}

Nanoseconds WorkStarts::due(const Edge& edge) const {
  return graph_.end(edge.from) + usual_lag(edge);
}

/// Work of another stream that had what `work` needed, whichever of the two was queued first.
Edge WorkStarts::rival_of(const WorkRecord& work, Nanoseconds ready) const {
  const Process& process = graph_.process;
  const auto is_rival = [&](const WorkRecord& other) {
    return other.device == work.device && other.stream != work.stream && other.start < work.start;
  };
  const Interval just_before{std::max(ready, work.start - kCrossStreamGap),
                             work.start + kQueuedGap};
  const WorkRecord* rival = graph_.work.last_ended(just_before, [&](const WorkRecord& other) {
    return is_rival(other) && work.in_graph + other.in_graph == 0 &&
           other.context == work.context &&
           are_tied(process.stream_flags(work.stream), process.stream_flags(other.stream));
  });
  if (rival != nullptr) return {graph_.node_of(*rival), Reason::kLegacyStream};
  if (crosses_bus(work)) {
    rival = graph_.work.last_ended(just_before, [&](const WorkRecord& other) {
      return is_rival(other) && crosses_bus(other) && is_upload(other) == is_upload(work);
    });
    if (rival != nullptr) return {graph_.node_of(*rival), Reason::kCopyEngine};
  }
  if (const double share = share_of_gpu(process, work); share > 0) {
    // A kernel starts as the last blocks of a large one drain, and so before that has ended.
    rival = graph_.work.kernel_running_at(just_before.start, [&](const WorkRecord& other) {
      return is_rival(other) && share + share_of_gpu(process, other) > 1;
    });
    if (rival != nullptr) return {graph_.node_of(*rival), Reason::kFullGpu};
  }
  return {};
}

/// No rule of CUDA's explains the delay, so the times must.
Edge WorkStarts::explain_delay(const WorkRecord& work, const CallRecord* call, Nanoseconds ready) {
  if (const Edge rival = rival_of(work, ready); rival.from != kNoNode) return rival;
  const NodeId function = streams_.blame_host_function(edges_, work.start - kQueuedGap);
  if (function != kNoNode) return {function, Reason::kHostFunction};

  // A hardware queue hands out its work in order, so what waits at its head holds all the rest.
  const auto ahead = last_in_hardware_queue_.find({work.context, work.hardware_queue});
  if (ahead != last_in_hardware_queue_.end() && work.in_graph == 0) {
    const WorkRecord& other = *ahead->second;
    const auto is_just_after = [&](Nanoseconds time) {
      return time > ready + kClockError && time <= work.start + kQueuedGap &&
             time >= work.start - kCrossStreamGap;
    };
    if (other.stream != work.stream && (is_just_after(other.start) || is_just_after(other.end))) {
      return {graph_.node_of(other), Reason::kHardwareQueue};
    }
  }
  const WorkRecord* observed = graph_.work.last_ended(
      {std::max(ready, work.start - kCrossStreamGap), work.start}, [&](const WorkRecord& other) {
        return std::pair{other.correlation, other.start} < std::pair{work.correlation, work.start};
      });
  if (observed == nullptr) return {};
  const bool was_loaded = call != nullptr && !streams_.has_unknown_waits() &&
                          graph_.process.overhead(*call, OverheadKind::kLazyLoading) > 0;
  return {graph_.node_of(*observed), was_loaded ? Reason::kLoading : Reason::kObserved};
}

void WorkStarts::connect(const WorkRecord& work, const CallRecord* call) {
  // A graph's branches run in streams of the driver's own.
  const bool may_be_tied = work.in_graph == 0 || call == nullptr ||
                           graph_.work.queued_by(*call).front()->stream == work.stream;
  edges_ = {launch_of(work, call)};
  // A copy from host to host is timed from before its wait.
  Nanoseconds start = work.start;
  streams_.queue(work, (is_between_hosts(work) ? work.end : start) + kClockError, may_be_tied,
                 edges_);
  auto last = std::ranges::max_element(edges_, {}, [&](const Edge& edge) { return due(edge); });
  if (is_between_hosts(work)) start = std::clamp(graph_.end(last->from), start, work.end);

  if (const Nanoseconds late = start - due(*last); late > kClockError) {
    Edge reason = explain_delay(work, call, graph_.end(last->from));
    // The driver stages pageable memory before the GPU starts on it.
    if (reason.from == kNoNode && late >= kShortestHold && work.source != Memory::kPageable) {
      reason = {last->from, Reason::kUnexplained};
      // Like a host function, it takes its turn in the stream whenever the work is queued.
      const auto previous = std::ranges::find(edges_, Reason::kStreamOrder, &Edge::reason);
      if (previous != edges_.end() && previous != last) {
        edges_.push_back({previous->from, Reason::kUnexplained, static_cast<float>(late)});
      }
    }
    if (reason.from != kNoNode) last = edges_.insert(edges_.end(), reason);
  }
  for (Edge& edge : edges_) {
    const Nanoseconds recorded = start - graph_.end(edge.from);
    const Nanoseconds usual = usual_lag(edge) + static_cast<Nanoseconds>(edge.lag);
    edge.lag = static_cast<float>(&edge == &*last ? recorded : std::min(recorded, usual));
  }
  graph_.connect(graph_.node_of(work), work.end - start, edges_);
  streams_.pass_host_functions(edges_, false);
  if (work.hardware_queue != 0)
    last_in_hardware_queue_[{work.context, work.hardware_queue}] = &work;
}

}  // namespace stallmap::trace
