// Which copies held the host, and for what.

#include <algorithm>

#include "trace/analysis/diagnosis.hpp"
#include "trace/analysis/thresholds.hpp"

namespace stallmap::trace {
namespace {

bool is_pageable_upload(const WorkRecord& copy) {
  return copy.source == Memory::kPageable && !on_host(copy.destination);
}

bool is_pageable(const WorkRecord& copy) {
  return copy.source == Memory::kPageable || copy.destination == Memory::kPageable;
}

bool is_host_to_host(const WorkRecord& copy) {
  return on_host(copy.source) && on_host(copy.destination);
}

}  // namespace

std::optional<Stall> Diagnosis::copy(const CallRecord& call, CallKind kind) const {
  const bool synchronous = kind == CallKind::kSynchronousCopy;
  Stall stall =
      begin(call, Cause::kSynchronousCopy, synchronous ? Evidence::kRecorded : Evidence::kInferred);
  const bool is_long = stall.lost >= kShortestHold;
  const auto copies = work_.queued_by(call);
  if (copies.empty()) return synchronous && is_long ? std::optional(stall) : std::nullopt;

  const WorkRecord& first = *copies.front();
  const Interval span = interval(call);
  const bool can_wait = synchronous ? on_host(first.source) || on_host(first.destination) ||
                                          (is_long && copies.back()->end <= span.end + kClockError)
                                    : is_pageable(first) || is_host_to_host(first);
  if (!can_wait) return std::nullopt;
  if (!synchronous && is_pageable(first) && !is_host_to_host(first)) {
    stall.cause = Cause::kPageableCopy;
  }
  const bool upload = is_pageable_upload(first);
  if (upload && first.start >= span.end) return staged_upload(call, first, stall);

  // The record of a host-to-host copy includes its wait.
  const Nanoseconds before = span.overlap(span.start, first.start);
  const bool named =
      wait_for_stream(stall, first.stream, is_host_to_host(first) ? span.end : span.start + before,
                      call.correlation);
  const Nanoseconds own_cost = upload ? longest_staging(first.name_or_bytes) : kSlowCall;
  if (before - stall.waiting > own_cost && (!named || !stall.is_mostly(stall.waiting))) {
    stall.waiting = std::min(before, stall.lost);
    stall.awaited = nullptr;
  }
  for (const WorkRecord* piece : copies) {
    stall.transfer += std::min(span.overlap(piece->start, piece->end), stall.rest());
  }
  if (is_pageable(first)) {
    stall.staging = std::min(stall.rest(), longest_staging(first.name_or_bytes));
  }
  // An upload returns once staged, so a quick one waited for nothing, whatever ran meanwhile.
  const bool waited_first = synchronous && stall.waiting >= kSlowCall;
  if (upload && stall.transfer < kSlowCall && stall.lost <= own_cost && !waited_first) {
    return std::nullopt;
  }
  return stall;
}

/// An upload that returned before its transfer began may still have waited for staging space.
std::optional<Stall> Diagnosis::staged_upload(const CallRecord& call, const WorkRecord& upload,
                                              Stall stall) const {
  const Nanoseconds own_cost = longest_staging(upload.name_or_bytes);
  if (stall.lost <= own_cost) return std::nullopt;
  if (process_.light) {
    stall.waiting = stall.lost;
    return stall;
  }
  if (!wait_for_stream(stall, upload.stream, process_.end_of(call), call.correlation) ||
      stall.rest() > own_cost) {
    return std::nullopt;
  }
  stall.staging = stall.rest();
  return stall;
}

/// Pageable memory alone is no evidence: the thread may only have been interrupted.
bool Diagnosis::is_merely_slow_upload(const Stall& stall) const {
  const auto copies = work_.queued_by(*stall.call);
  if (copies.empty() || !is_pageable_upload(*copies.front()) || stall.transfer >= kSlowCall) {
    return false;
  }
  // The synchronous form is documented to wait for its stream.
  if (process_.function(*stall.call).kind == CallKind::kSynchronousCopy) {
    if (stall.awaited != nullptr || (process_.light && stall.waiting > 0)) return false;
  }
  if (process_.light) return stall.waiting < kShortestUnexplained;
  if (stall.awaited == nullptr) return true;
  // Among short kernels one always ends just before the call does.
  return copies.front()->name_or_bytes <= kSmallUpload && stall.lost < kShortestUnexplained &&
         !stall.is_mostly(stall.awaited->end - stall.awaited->start);
}

}  // namespace stallmap::trace
