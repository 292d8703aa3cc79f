#pragma once

#include "trace/analysis/period.hpp"
#include "trace/analysis/schedule.hpp"
#include "trace/analysis/stall.hpp"

namespace stallmap::trace {

/// Turns a process's records into a Schedule. Where something could have been held by several
/// things, the one that came last keeps its recorded delay, and the others get the usual one.
class ScheduleBuilder {
 public:
  ScheduleBuilder(const Process& process, const WorkIndex& work, const Period& period);

  /// Give it the process's calls in order, from the first. `stall` is the call's, if it has one.
  /// Returns how long the call waited for something that has no record, which no cure removes.
  Nanoseconds add(const CallRecord& call, const Stall* stall, Nanoseconds tracer_time,
                  std::uint32_t suspect);

  /// The call added last has trimmed a pool for this long, which the suspect's cure avoids.
  void add_trimming(Nanoseconds time, std::uint32_t suspect);

  /// The call added last waits only for the value that `copy` fetches, so its cure removes both.
  void join_read(const CallRecord& copy);

  /// How long work ran in the period that none of the calls added has queued.
  [[nodiscard]] double work_without_call() const;

  Schedule finish() &&;

 private:
  /// The last tasks that the legacy stream orders against each other in one context.
  struct LegacyOrder {
    std::uint32_t legacy = kNone;
    std::uint32_t blocking = kNone;
  };

  void add_task(const CallRecord& call, const WorkRecord& work, bool is_awaited);
  /// Each returns when the wait ended, or 0 if the call waits for nothing.
  Nanoseconds add_wait(const CallRecord& call, CallKind kind, const Stall* stall, Step& step);
  Nanoseconds await(Step& step, std::uint32_t task) const;

  [[nodiscard]] Nanoseconds end_of(std::uint32_t task) const {
    return task == kNone ? 0 : task_ends_[task];
  }
  [[nodiscard]] std::uint32_t later(std::uint32_t one, std::uint32_t other) const {
    return end_of(one) >= end_of(other) ? one : other;
  }
  [[nodiscard]] std::uint32_t last_in(std::uint32_t stream) const;
  /// What must end before anything more can start in the stream.
  [[nodiscard]] std::uint32_t tail_of(std::uint32_t stream) const;
  [[nodiscard]] std::uint32_t legacy_partner(std::uint32_t stream) const;
  [[nodiscard]] std::uint32_t last_ended_in(Interval time) const;

  const Process& process_;
  const WorkIndex& work_;
  const Period& period_;
  double pinned_rate_;  // bytes a nanosecond
  Schedule schedule_;
  std::vector<Nanoseconds> task_ends_;
  std::vector<std::uint32_t> task_of_work_;
  Nanoseconds all_done_ = 0;
  std::unordered_map<std::uint32_t, std::uint32_t> last_in_stream_;
  std::unordered_map<std::uint32_t, std::uint32_t> last_before_event_;
  std::unordered_map<std::uint32_t, std::uint32_t> awaited_by_stream_;  // through events
  std::unordered_map<std::uint32_t, LegacyOrder> legacy_orders_;        // by context
};

/// Whether the call's one piece of work fetches a value to the host.
bool reads_value(const WorkIndex& work, const CallRecord& call);

/// The wait of a call that cannot return before earlier work ends, however quick it was this time.
std::optional<Stall> short_wait(const Process& process, const WorkIndex& work,
                                const CallRecord& call);

}  // namespace stallmap::trace
