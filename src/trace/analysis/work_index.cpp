#include "trace/analysis/work_index.hpp"

#include <algorithm>

namespace stallmap::trace {
namespace {

/// Bounds the search for a kernel among work that runs beside it.
constexpr std::size_t kMostConcurrent = 256;

/// Kernels are alike if they share a name, and transfers if they share a direction.
std::uint64_t likeness(const WorkRecord& work) {
  if (work.kind == WorkKind::kKernel) return work.name_or_bytes;
  return static_cast<std::uint64_t>(work.source) << 8U | static_cast<unsigned>(work.destination);
}

}  // namespace

WorkIndex::WorkIndex(const Process& process)
    : by_end_(std::ranges::upper_bound(process.work, 0, {}, &WorkRecord::end), process.work.end()) {
  by_correlation_.reserve(by_end_.size());
  for (const WorkRecord& work : by_end_) {
    by_correlation_.push_back(&work);
    by_stream_[work.stream].push_back(&work);
  }
  if (!std::ranges::is_sorted(by_correlation_, {}, &WorkRecord::correlation)) {
    std::ranges::stable_sort(by_correlation_, {}, &WorkRecord::correlation);
  }
  for (const WorkRecord* work : by_correlation_) {
    Progress& progress = by_context_[work->context];
    if (progress.latest_ends.empty() || work->end > progress.latest_ends.back()) {
      progress.correlations.push_back(work->correlation);
      progress.latest_ends.push_back(work->end);
    }
  }
}

std::span<const WorkRecord* const> WorkIndex::queued_by(const CallRecord& call) const {
  constexpr std::size_t kNearby = 4;
  std::span<const WorkRecord* const> candidates = by_correlation_;
  if (last_found_ > 0 && last_found_ + kNearby < candidates.size() &&
      candidates[last_found_ - 1]->correlation < call.correlation &&
      candidates[last_found_ + kNearby]->correlation > call.correlation) {
    candidates = candidates.subspan(last_found_, kNearby);
  }
  const std::span<const WorkRecord* const> found =
      std::ranges::equal_range(candidates, call.correlation, {}, &WorkRecord::correlation);
  last_found_ = static_cast<std::size_t>(found.data() - by_correlation_.data());
  return found;
}

Awaited WorkIndex::ended_in(Interval interval, std::uint32_t correlation,
                            const Scope& scope) const {
  struct Share {
    Nanoseconds total = 0;
    Nanoseconds longest = -1;
    const WorkRecord* work = nullptr;
  };
  std::unordered_map<std::uint64_t, Share> shares;
  Awaited awaited;
  Nanoseconds largest_share = -1;
  for (auto work = std::ranges::upper_bound(by_end_, interval.start, {}, &WorkRecord::end);
       work != by_end_.end() && work->end <= interval.end; ++work) {
    if (work->correlation >= correlation || !scope(*work)) continue;
    const Nanoseconds time = interval.overlap(work->start, work->end);
    Share& share = shares[likeness(*work)];
    share.total = std::min(share.total + time, interval.length());
    if (time > share.longest) share = {share.total, time, &*work};
    if (share.total >= largest_share) {
      largest_share = share.total;
      awaited.main = share.work;
    }
    if (awaited.first == nullptr) awaited.first = &*work;
    awaited.until = work->end;
    awaited.busy = std::min(awaited.busy + time, interval.length());
  }
  return awaited;
}

std::ptrdiff_t WorkIndex::backlog(std::uint32_t stream, const CallRecord& call) const {
  const auto found = by_stream_.find(stream);
  if (found == by_stream_.end()) return 0;
  const Pointers& work = found->second;
  return std::ranges::lower_bound(work, call.correlation, {}, &WorkRecord::correlation) -
         std::ranges::upper_bound(work, call.start, {}, &WorkRecord::end);
}

bool WorkIndex::has_passed(std::uint32_t stream, const CallRecord& call, Nanoseconds time) const {
  const auto found = by_stream_.find(stream);
  if (found == by_stream_.end()) return false;
  const Pointers& work = found->second;
  const auto next = std::ranges::upper_bound(work, call.correlation, {}, &WorkRecord::correlation);
  return next != work.end() && (*next)->start <= time;
}

bool WorkIndex::drained(std::uint32_t context, const CallRecord& call, Nanoseconds time) const {
  const Progress& progress = by_context_.at(context);
  const auto earlier = std::ranges::lower_bound(progress.correlations, call.correlation) -
                       progress.correlations.begin();
  return earlier == 0 || progress.latest_ends[earlier - 1] <= time;
}

const WorkRecord* WorkIndex::kernel_running_at(Nanoseconds time) const {
  const std::span later(std::ranges::lower_bound(by_end_, time, {}, &WorkRecord::end),
                        by_end_.end());
  for (const WorkRecord& work : later.first(std::min(later.size(), kMostConcurrent))) {
    if (work.kind == WorkKind::kKernel && work.start <= time) return &work;
  }
  return nullptr;
}

}  // namespace stallmap::trace
