#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "trace/saved/process.hpp"

namespace stallmap::trace {

struct Interval {
  Nanoseconds start = 0;
  Nanoseconds end = 0;

  [[nodiscard]] Nanoseconds length() const { return std::max<Nanoseconds>(0, end - start); }
  [[nodiscard]] Nanoseconds overlap(Nanoseconds from, Nanoseconds to) const {
    return Interval{std::max(start, from), std::min(end, to)}.length();
  }
};

/// The GPU work that ended while a call was in progress.
struct Awaited {
  const WorkRecord* main = nullptr;   // the longest run of what took most of the time
  const WorkRecord* first = nullptr;  // by end
  Nanoseconds until = 0;              // when the last of it ended
  Nanoseconds busy = 0;               // how long it ran within the interval
};

using Scope = std::function<bool(const WorkRecord&)>;

/// Answers questions about one process's finished GPU work.
class WorkIndex {
 public:
  explicit WorkIndex(const Process& process);

  /// In order of end.
  [[nodiscard]] std::span<const WorkRecord* const> queued_by(const CallRecord& call) const;

  /// Of the work in `scope` that calls before `correlation` queued.
  [[nodiscard]] Awaited ended_in(Interval interval, std::uint32_t correlation,
                                 const Scope& scope) const;

  /// How much earlier work was unfinished in `stream` when `call` began.
  [[nodiscard]] std::ptrdiff_t backlog(std::uint32_t stream, const CallRecord& call) const;

  /// Whether work that was queued in `stream` after `call` had begun by `time`.
  [[nodiscard]] bool has_passed(std::uint32_t stream, const CallRecord& call,
                                Nanoseconds time) const;

  /// Whether all that was queued in `context` before `call` had ended by `time`.
  [[nodiscard]] bool drained(std::uint32_t context, const CallRecord& call, Nanoseconds time) const;

  [[nodiscard]] const WorkRecord* kernel_running_at(Nanoseconds time) const;

 private:
  using Pointers = std::vector<const WorkRecord*>;
  /// A context's work in the order queued, and the latest end up to each.
  struct Progress {
    std::vector<std::uint32_t> correlations;
    std::vector<Nanoseconds> latest_ends;
  };

  std::span<const WorkRecord> by_end_;
  Pointers by_correlation_;
  mutable std::size_t last_found_ = 0;  // in by_correlation_, where calls asked in order go on
  std::unordered_map<std::uint32_t, Pointers> by_stream_;
  std::unordered_map<std::uint32_t, Progress> by_context_;
};

}  // namespace stallmap::trace
