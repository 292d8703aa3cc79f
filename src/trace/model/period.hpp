#pragma once

#include <optional>
#include <string>

#include "trace/readers/process.hpp"

namespace stallmap::trace {

/// The part of a trace that the user asked for. Seconds count from a process's start of CUDA, or
/// from the first call in `range`, or from cudaProfilerStart.
struct Window {
  std::optional<double> delay;
  std::optional<double> duration;
  std::string range;
  bool profiler_api = false;

  [[nodiscard]] bool is_chosen() const {
    return delay || duration || !range.empty() || profiler_api;
  }
};

enum class Phase : std::uint8_t { kStartUp, kSteady, kShutdown };

/// The time in which a process's stalls are ranked: the user's window, or else its steady state.
struct Period : Interval {
  bool is_chosen = false;
  bool repeats = false;  // a loop was found

  [[nodiscard]] Phase phase_of(Interval time) const {
    if (time.end <= start) return Phase::kStartUp;
    return time.start >= end ? Phase::kShutdown : Phase::kSteady;
  }
  /// Start-up and shutdown are summed apart, but what lies outside a window does not count at all.
  [[nodiscard]] bool excludes(Interval time) const {
    return is_chosen && phase_of(time) != Phase::kSteady;
  }
};

/// A process that recorded a window has nothing outside it, and `window` narrows that.
Period find_period(const Process& process, const Window& window);

}  // namespace stallmap::trace
