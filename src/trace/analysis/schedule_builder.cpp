#include "trace/analysis/schedule_builder.hpp"

#include <algorithm>

#include "trace/analysis/host_threads.hpp"
#include "trace/analysis/thresholds.hpp"

namespace stallmap::trace {
namespace {

/// Between two pieces of work that are both queued in a stream.
constexpr Nanoseconds kQueuedGap = 1'500;
/// Work that starts this soon after work in another stream ends is taken to have waited for it.
constexpr Nanoseconds kCrossStreamGap = 30'000;
/// What CUPTI's callbacks add within a call.
constexpr Nanoseconds kTracingOfCall = 1'000;
/// Assumed, in bytes a nanosecond, where a trace has no large pinned copy: PCIe 4.0 x16.
constexpr double kAssumedPinnedRate = 25;
constexpr std::uint64_t kLargeCopy = 1 << 20;
/// Bounds the search among work that was queued later but ended earlier.
constexpr int kMostOvertaking = 64;

bool crosses_bus(const WorkRecord& work, Memory host) {
  return work.kind == WorkKind::kCopy && on_host(work.source) != on_host(work.destination) &&
         (work.source == host || work.destination == host);
}

double pinned_rate(const Process& process) {
  double bytes = 0;
  double time = 0;
  for (const WorkRecord& work : process.work) {
    if (!crosses_bus(work, Memory::kPinned) || work.name_or_bytes < kLargeCopy) continue;
    bytes += static_cast<double>(work.name_or_bytes);
    time += static_cast<double>(work.end - work.start);
  }
  return time > 0 ? bytes / time : kAssumedPinnedRate;
}

float single(Nanoseconds time) { return static_cast<float>(time); }

}  // namespace

bool reads_value(const WorkIndex& work, const CallRecord& call) {
  const auto copies = work.queued_by(call);
  if (copies.size() != 1) return false;
  const WorkRecord& copy = *copies.front();
  return copy.kind == WorkKind::kCopy && !on_host(copy.source) && on_host(copy.destination) &&
         copy.name_or_bytes <= kLargestValue;
}

std::optional<Stall> short_wait(const Process& process, const WorkIndex& work,
                                const CallRecord& call) {
  const CallKind kind = process.function(call).kind;
  if (call.failed != 0 || call.created_context != 0) return std::nullopt;
  Stall wait{Cause::kExplicitSynchronization, Evidence::kRecorded,
             Interval{call.start, call.end}.length()};
  wait.call = &call;
  wait.is_short = true;
  if (is_query(process.function(call).name)) wait.cause = Cause::kPolling;
  if (is_synchronize(kind)) return wait;
  if (kind == CallKind::kRelease) {
    wait.cause = Cause::kMemoryRelease;
    wait.evidence = Evidence::kInferred;
    return wait;
  }
  if (!is_copy(kind)) return std::nullopt;
  const auto copies = work.queued_by(call);
  if (copies.empty() || copies.back()->end > call.end + kClockError) return std::nullopt;
  const WorkRecord& copy = *copies.back();
  if (kind == CallKind::kSynchronousCopy && (on_host(copy.source) || on_host(copy.destination))) {
    wait.cause = Cause::kSynchronousCopy;
    return wait;
  }
  wait.cause = Cause::kPageableCopy;
  wait.evidence = Evidence::kInferred;
  return copy.destination == Memory::kPageable ? std::optional(wait) : std::nullopt;
}

ScheduleBuilder::ScheduleBuilder(const Process& process, const WorkIndex& work,
                                 const Period& period)
    : process_(process),
      work_(work),
      period_(period),
      pinned_rate_(pinned_rate(process)),
      task_of_work_(process.work.size(), kNone) {
  schedule_.steps.reserve(process.calls.size());
  schedule_.tasks.reserve(process.work.size());
  task_ends_.reserve(process.work.size());
}

std::uint32_t ScheduleBuilder::last_in(std::uint32_t stream) const {
  const auto found = last_in_stream_.find(stream);
  return found == last_in_stream_.end() ? kNone : found->second;
}

std::uint32_t ScheduleBuilder::tail_of(std::uint32_t stream) const {
  const auto awaited = awaited_by_stream_.find(stream);
  return later(last_in(stream), awaited == awaited_by_stream_.end() ? kNone : awaited->second);
}

std::uint32_t ScheduleBuilder::legacy_partner(std::uint32_t stream) const {
  const auto record = process_.streams.find(stream);
  if (record == process_.streams.end()) return kNone;
  const auto order = legacy_orders_.find(record->second.context);
  if (order == legacy_orders_.end()) return kNone;
  if (record->second.flags == StreamFlags::kLegacy) return order->second.blocking;
  return record->second.flags == StreamFlags::kBlocking ? order->second.legacy : kNone;
}

std::uint32_t ScheduleBuilder::last_ended_in(Interval time) const {
  auto work = std::ranges::upper_bound(process_.work, time.end, {}, &WorkRecord::end);
  for (int tried = 0; work != process_.work.begin() && tried < kMostOvertaking; ++tried) {
    if ((--work)->end <= time.start) break;
    const std::uint32_t task = task_of_work_[work - process_.work.begin()];
    if (task != kNone) return task;
  }
  return kNone;
}

void ScheduleBuilder::add_task(const CallRecord& call, const WorkRecord& work, bool is_awaited) {
  Task task{last_in(work.stream), legacy_partner(work.stream)};
  if (end_of(task.other) > work.start + kClockError) task.other = kNone;
  if (const auto awaited = awaited_by_stream_.extract(work.stream);
      awaited && end_of(awaited.mapped()) <= work.start + kClockError) {
    task.other = later(task.other, awaited.mapped());
  }
  // A graph starts during its launch only because recording its nodes draws that out.
  const bool is_node = process_.function(call).kind == CallKind::kGraphLaunch;
  task.starts_in_call =
      is_awaited || (!is_node && work.start < process_.end_of(call) - kClockError);
  Nanoseconds queued = task.starts_in_call ? call.start : process_.end_of(call);
  if (is_node) queued = std::min(queued, work.start);
  const auto unexplained = [&] {
    return work.start - std::max({queued + kLaunchLatency, end_of(task.previous) + kQueuedGap,
                                  end_of(task.other) + kQueuedGap});
  };
  // A graph's edges have no record, but a late start gives them away.
  if (unexplained() > kClockError) {
    task.other = later(task.other,
                       last_ended_in({std::max(queued, work.start - kCrossStreamGap), work.start}));
  }
  const Nanoseconds late = unexplained();
  const auto delay = [&](Nanoseconds ready, Nanoseconds usual) {
    const bool came_last = work.start - ready - usual == late;
    return single(came_last ? work.start - ready : std::min(work.start - ready, usual));
  };
  task.after_call = delay(queued, kLaunchLatency);
  task.after_previous = delay(end_of(task.previous), kQueuedGap);
  task.after_other = delay(end_of(task.other), kQueuedGap);
  // A host function or another process takes its turn in the stream whenever the work is queued.
  task.is_held = late >= kShortestHold && work.source != Memory::kPageable;
  if (task.is_held) task.after_previous = single(late + kQueuedGap);

  task.duration = task.cured_duration = single(work.end - work.start);
  if (crosses_bus(work, Memory::kPageable) && work.name_or_bytes >= kLargeCopy) {
    const double pinned = static_cast<double>(work.name_or_bytes) / pinned_rate_;
    task.cured_duration = std::min(task.duration, static_cast<float>(pinned));
  }

  const auto index = static_cast<std::uint32_t>(schedule_.tasks.size());
  schedule_.tasks.push_back(task);
  task_ends_.push_back(work.end);
  task_of_work_[&work - process_.work.data()] = index;
  all_done_ = std::max(all_done_, work.end);
  last_in_stream_[work.stream] = index;
  const StreamFlags kind = process_.stream_flags(work.stream);
  if (kind == StreamFlags::kLegacy) legacy_orders_[work.context].legacy = index;
  if (kind == StreamFlags::kBlocking) {
    std::uint32_t& blocking = legacy_orders_[work.context].blocking;
    blocking = later(index, blocking);
  }
}

Nanoseconds ScheduleBuilder::await(Step& step, std::uint32_t task) const {
  step.awaited = task;
  return end_of(task);
}

Nanoseconds ScheduleBuilder::add_wait(const CallRecord& call, CallKind kind, const Stall* stall,
                                      Step& step) {
  const Nanoseconds latest = process_.end_of(call) + kClockError;
  if (stall != nullptr && stall->holder != nullptr && stall->holder < &call) {
    step.holder = static_cast<std::uint32_t>(stall->holder - process_.calls.data());
    return stall->holder->end;
  }
  const bool drains = kind == CallKind::kDeviceSynchronize || kind == CallKind::kRelease ||
                      kind == CallKind::kSleepForGpu ||
                      (stall != nullptr && stall->cause == Cause::kImplicitSynchronization);
  if (drains && all_done_ <= latest) {
    step.awaits_everything = true;
    return all_done_;
  }
  std::uint32_t task = kNone;
  if (kind == CallKind::kStreamSynchronize) {
    task = tail_of(call.stream);
    if (const std::uint32_t partner = legacy_partner(call.stream); end_of(partner) <= latest) {
      task = later(task, partner);
    }
  } else if (kind == CallKind::kEventSynchronize) {
    task = last_before_event_.try_emplace(call.subject, kNone).first->second;
  }
  if (end_of(task) > latest) task = kNone;
  if (stall != nullptr && stall->awaited != nullptr) {
    const Nanoseconds until = call.start + stall->waiting;
    if (end_of(task) < until - kClockError) {
      task = later(task, last_ended_in({call.start, std::min(latest, until + kClockError)}));
    }
  }
  return await(step, task);
}

Nanoseconds ScheduleBuilder::add(const CallRecord& call, const Stall* stall,
                                 Nanoseconds tracer_time, std::uint32_t suspect) {
  const CallKind kind = process_.function(call).kind;
  const Interval time{call.start, process_.end_of(call)};
  if (kind == CallKind::kEventRecord) {
    last_before_event_[call.subject] = later(tail_of(call.stream), legacy_partner(call.stream));
  }
  if (kind == CallKind::kStreamWaitEvent && call.stream != kUnknownStream) {
    std::uint32_t& awaited = awaited_by_stream_.try_emplace(call.stream, kNone).first->second;
    awaited = later(awaited, last_before_event_.try_emplace(call.subject, kNone).first->second);
  }
  Step step{.suspect = suspect};
  if (kind == CallKind::kSleepForInput) {
    step.awaits_input = true;
    step.tasks_end = static_cast<std::uint32_t>(schedule_.tasks.size());
    schedule_.inputs.push_back(static_cast<double>(time.end - period_.start));
    schedule_.steps.push_back(step);
    return 0;
  }
  std::vector<const WorkRecord*> sorted;
  auto queued = is_synchronize(kind) ? std::span<const WorkRecord* const>() : work_.queued_by(call);
  if (queued.size() > 1) {
    sorted.assign(queued.begin(), queued.end());
    std::ranges::stable_sort(sorted, {}, &WorkRecord::start);
    queued = sorted;
  }
  const bool copies = is_copy(kind) || kind == CallKind::kMemset;
  step.awaits_own_work = copies && stall != nullptr && stall->holder == nullptr &&
                         stall->cause != Cause::kUnexplained && !queued.empty() &&
                         queued.back()->start < time.end;
  const Nanoseconds waited_until =
      step.awaits_own_work ? queued.back()->end : add_wait(call, kind, stall, step);
  for (const WorkRecord* work : queued) add_task(call, *work, step.awaits_own_work);
  step.tasks_end = static_cast<std::uint32_t>(schedule_.tasks.size());

  Nanoseconds own = time.length();
  Nanoseconds wake_up = std::min(own, kLaunchLatency);
  if (waited_until > time.start) {
    wake_up = time.end - waited_until;
    own = std::clamp<Nanoseconds>(wake_up, 0, own);
    // What a call does besides waiting may as well come before the wait.
    if (!is_synchronize(kind) && !step.awaits_own_work && wake_up < kWakeUp) {
      own = std::min(time.length(), std::max(own, kLaunchLatency));
    }
  }
  if (time.start >= period_.start) {
    const Nanoseconds tracing = std::min(own, tracer_time + std::min(kTracingOfCall, own / 2));
    own -= tracing;
    wake_up -= std::clamp<Nanoseconds>(wake_up, 0, tracing);
  }
  const bool waits_unseen = is_synchronize(kind) &&
                            own - (stall != nullptr ? stall->trimming : 0) >= kShortestUnexplained;
  step.own = single(own);
  step.wake_up = single(wake_up);
  step.cured = is_synchronize(kind) ? 0 : single(std::min(own, kLaunchLatency));
  if (waits_unseen) step.suspect = kNone;
  schedule_.steps.push_back(step);
  return waits_unseen ? own : 0;
}

void ScheduleBuilder::add_trimming(Nanoseconds time, std::uint32_t suspect) {
  Step& step = schedule_.steps.back();
  step.trimming = std::min(step.own, single(time));
  if (step.suspect == suspect) step.suspect = kNone;  // that cure leaves the wait for the work
  schedule_.pool_suspect = suspect;
}

void ScheduleBuilder::join_read(const CallRecord& copy) {
  Step& wait = schedule_.steps.back();
  Step& read = schedule_.steps[&copy - process_.calls.data()];
  if (wait.suspect == kNone) return;
  wait.vanishes = &wait != &read;
  read.suspect = wait.suspect;
  read.cured = 0;
  schedule_.tasks[read.tasks_end - 1].cured_duration = 0;
}

double ScheduleBuilder::work_without_call() const {
  double time = 0;
  for (std::size_t index = 0; index < process_.work.size(); ++index) {
    if (task_of_work_[index] != kNone) continue;
    const WorkRecord& work = process_.work[index];
    time += static_cast<double>(period_.overlap(work.start, work.end));
  }
  return time;
}

Schedule ScheduleBuilder::finish() && {
  add_host_threads(process_, period_, schedule_);
  return std::move(schedule_);
}

}  // namespace stallmap::trace
