// What a call waited for, from the intervals of calls and GPU work.

#include <algorithm>

#include "trace/analysis/diagnosis.hpp"
#include "trace/analysis/thresholds.hpp"

namespace stallmap::trace {
namespace {

constexpr Nanoseconds kLongestHandOver = 5'000'000;

bool anything(const WorkRecord&) { return true; }

void set_wait(Stall& stall, const WorkRecord* awaited, Nanoseconds until) {
  stall.waiting = std::clamp<Nanoseconds>(until - stall.call->start, 0, stall.lost);
  stall.awaited = awaited;
}

}  // namespace

Nanoseconds Diagnosis::overhead(const CallRecord& call, OverheadKind kind) const {
  std::vector<Interval> parts;
  for (const OverheadRecord& record : std::ranges::equal_range(process_.overheads, call.correlation,
                                                               {}, &OverheadRecord::correlation)) {
    if (record.kind == kind) parts.push_back({record.start, record.end});
  }
  // Loading a function and loading its module are reported one inside the other.
  std::ranges::sort(parts, {}, &Interval::start);
  Interval remaining = interval(call);
  Nanoseconds total = 0;
  for (const Interval& part : parts) {
    total += remaining.overlap(part.start, part.end);
    remaining.start = std::max(remaining.start, part.end);
  }
  return total;
}

Scope Diagnosis::ordered_with(std::uint32_t stream) const {
  const auto own = process_.streams.find(stream);
  StreamFlags partner = StreamFlags::kUnknown;
  if (process_.stream_flags(stream) == StreamFlags::kLegacy) partner = StreamFlags::kBlocking;
  if (process_.stream_flags(stream) == StreamFlags::kBlocking) partner = StreamFlags::kLegacy;
  if (partner == StreamFlags::kUnknown) {
    return [stream](const WorkRecord& work) { return work.stream == stream; };
  }
  return [this, &own = own->second, partner](const WorkRecord& work) {
    return work.stream == own.stream ||
           (work.context == own.context && process_.stream_flags(work.stream) == partner);
  };
}

bool Diagnosis::wait_for_stream(Stall& stall, std::uint32_t stream, Nanoseconds until,
                                std::uint32_t queued_before) const {
  if (process_.light) return false;
  const Interval span{stall.call->start, until + kClockError};
  const Awaited ordered = work_.ended_in(span, queued_before, ordered_with(stream));
  if (ordered.main == nullptr) return false;
  set_wait(stall, ordered.main, std::min(ordered.until, until));
  // A graph's branches run in streams of the driver's own.
  if (ordered.main->stream != stream && ordered.main->in_graph == 0 &&
      2 * ordered.busy >= stall.waiting) {
    stall.cause = Cause::kLegacyStream;
    stall.evidence = Evidence::kInferred;
  }
  if (2 * ordered.busy >= stall.waiting) return true;

  // The stream mostly stood still: see whether it started once something else ended.
  Stall upstream = stall;
  if (!wait_for_anything(upstream, ordered.first->start) || 2 * upstream.waiting < stall.waiting) {
    return true;
  }
  stall.awaited = upstream.awaited;
  const CallRecord* launch = process_.call(ordered.first->correlation);
  if (ordered.first->stream != stream &&
      process_.stream_flags(upstream.awaited->stream) != StreamFlags::kNonBlocking) {
    stall.cause = Cause::kLegacyStream;
    stall.evidence = Evidence::kInferred;
  } else if (launch != nullptr && overhead(*launch, OverheadKind::kLazyLoading) > 0 &&
             !waits_for_events_) {
    stall.cause = Cause::kLazyLoading;
    stall.evidence = Evidence::kInferred;
  }
  return true;
}

bool Diagnosis::wait_for_device(Stall& stall) const {
  if (process_.light) return false;
  const CallRecord& call = *stall.call;
  const Nanoseconds end = process_.end_of(call) + kClockError;
  const Awaited awaited = work_.ended_in(
      {call.start, end}, call.correlation,
      [&](const WorkRecord& work) { return work_.drained(work.context, call, end); });
  if (awaited.main != nullptr) set_wait(stall, awaited.main, awaited.until);
  return awaited.main != nullptr;
}

bool Diagnosis::wait_for_anything(Stall& stall, Nanoseconds until, Nanoseconds within) const {
  if (process_.light) return false;
  const CallRecord& call = *stall.call;
  const Awaited awaited =
      work_.ended_in({call.start, until + kClockError}, call.correlation, anything);
  if (awaited.main == nullptr || until - awaited.until > within) return false;
  set_wait(stall, awaited.main, std::min(awaited.until, until));
  return true;
}

std::optional<Stall> Diagnosis::held_by_thread(const CallRecord& call) const {
  const Interval held = interval(call);
  if (held.length() < kShortestHold) return std::nullopt;
  // The holder was there first, stayed for nearly all of the time, and left at the same moment.
  const Nanoseconds slack = std::clamp(held.length() / 10, kShortestHold, kLongestHandOver);
  const CallRecord* holder = nullptr;
  for (auto other = std::ranges::lower_bound(lock_holders_, held.end - slack, {}, &CallRecord::end);
       other != lock_holders_.end() && (*other)->end <= held.end + slack; ++other) {
    const CallRecord& candidate = **other;
    if (candidate.thread != call.thread && candidate.start < (holder ? holder : &call)->start &&
        5 * held.overlap(candidate.start, candidate.end) >= 4 * held.length()) {
      holder = &candidate;
    }
  }
  if (holder == nullptr) return std::nullopt;
  Stall stall = begin(call, Cause::kOtherThread, Evidence::kInferred);
  stall.holder = holder;
  if (held.length() >= kShortestUnexplained) wait_for_anything(stall, holder->end, slack + kWakeUp);
  return stall;
}

}  // namespace stallmap::trace
