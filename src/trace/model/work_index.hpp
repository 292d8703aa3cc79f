#pragma once

#include <span>
#include <vector>

#include "trace/readers/process.hpp"

namespace stallmap::trace {

/// How far GPU times may still be off once align_clocks has corrected them.
inline constexpr Nanoseconds kClockError = 10'000;

/// Looks up one process's finished GPU work.
class WorkIndex {
 public:
  explicit WorkIndex(const Process& process);

  /// By correlation, and then by start.
  [[nodiscard]] std::span<const WorkRecord* const> in_call_order() const { return by_correlation_; }
  [[nodiscard]] std::span<const WorkRecord* const> queued_by(const CallRecord& call) const;

  /// What ended after the interval's start, and by its end. In order of end.
  [[nodiscard]] std::span<const WorkRecord> ended_in(Interval time) const;

  /// The last of those that `fits`, if any.
  template <class Test>
  [[nodiscard]] const WorkRecord* last_ended(Interval time, Test fits) const {
    const std::span all = ended_in(time);
    const std::span near = all.last(std::min(all.size(), kMostConcurrent));
    const auto found = std::find_if(near.rbegin(), near.rend(), fits);
    return found == near.rend() ? nullptr : &*found;
  }

  /// The kernel that was the first to end, of those that were running at `time` and that `fits`.
  template <class Test>
  [[nodiscard]] const WorkRecord* kernel_running_at(Nanoseconds time, Test fits) const {
    const std::span later = ended_in({time - 1, INT64_MAX});
    for (const WorkRecord& work : later.first(std::min(later.size(), kMostConcurrent))) {
      if (work.kind == WorkKind::kKernel && work.start <= time && fits(work)) return &work;
    }
    return nullptr;
  }

  /// When any of the work that `fits` ran within `time`, as stretches that lie apart, in order.
  template <class Test>
  [[nodiscard]] std::vector<Interval> busy_times(Interval time, Test fits) const {
    std::vector<Interval> busy;
    const std::span all = ended_in({time.start, INT64_MAX});
    for (auto work = all.rbegin(); work != all.rend(); ++work) {
      const Interval part{std::max(work->start, time.start), std::min(work->end, time.end)};
      if (part.length() == 0 || !fits(*work)) continue;
      if (busy.empty() || part.end < busy.back().start) busy.push_back(part);
      busy.back().start = std::min(busy.back().start, part.start);
    }
    std::ranges::reverse(busy);
    return busy;
  }

 private:
  /// Bounds a search among work that runs side by side.
  static constexpr std::size_t kMostConcurrent = 256;

  std::span<const WorkRecord> by_end_;
  std::vector<const WorkRecord*> by_correlation_;
  mutable std::size_t last_found_ = 0;  // in by_correlation_, where calls asked in order go on
};

// These take what busy_times gives.
Nanoseconds total_length(const std::vector<Interval>& times);
Nanoseconds common_length(const std::vector<Interval>& one, const std::vector<Interval>& other);

}  // namespace stallmap::trace
