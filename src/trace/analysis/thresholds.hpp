#pragma once

#include <algorithm>
#include <cstddef>

#include "trace/format/names.hpp"
#include "trace/format/records.hpp"

namespace stallmap::trace {

/// How far GPU times may still be off once align_clocks has corrected them.
inline constexpr Nanoseconds kClockError = 10'000;
/// A call returns within this long of the work that it waited for.
inline constexpr Nanoseconds kWakeUp = 200'000;
/// Shorter calls overlap another thread's by chance too often.
inline constexpr Nanoseconds kShortestHold = 100'000;
/// The operating system alone can take a thread away for nearly this long.
inline constexpr Nanoseconds kShortestUnexplained = 1'000'000;
/// A call site that lost less in all is not listed.
inline constexpr Nanoseconds kSmallestFinding = 1'000'000;
/// A site that allocates or creates fewer times is setting up, not stalling.
inline constexpr std::size_t kRepeatedSetUp = 10;
/// From loading a library to launching its kernel takes at most this many calls.
inline constexpr std::size_t kFirstUseCalls = 5;
/// No queue is full with less in it. This is the least capacity that the suite has measured.
inline constexpr std::ptrdiff_t kSmallestFullQueue = 2;

/// What an asynchronous call takes, and how soon after it an idle GPU starts the work.
inline constexpr Nanoseconds kLaunchLatency = 5'000;
/// What each node's record adds to a graph's launch, if the trace does not show it, and at most.
inline constexpr Nanoseconds kUsualTracingOfNode = 1'000;
inline constexpr Nanoseconds kMostTracingOfNode = 3'000;
/// A GPU that pauses for less is waiting for the next launch, and not for other work of the host.
inline constexpr double kLongestLaunchGap = 500'000;
/// A program is bound by the GPU unless something else costs this share of its time.
inline constexpr double kBindingShare = 0.1;

/// A cure that gains less is not worth presenting.
constexpr double smallest_gain(double run_time) {
  return std::max<double>(run_time / 100, kSmallestFinding);
}

/// A copy to the host of at most this size fetches a value, and its whole cost is the wait.
inline constexpr std::uint64_t kLargestValue = 256;

/// NVIDIA documents pageable uploads up to this size as asynchronous.
inline constexpr std::uint64_t kSmallUpload = 64 << 10;

/// The longest that copying to the driver's pinned buffers plausibly takes, at 1 GB/s.
constexpr Nanoseconds longest_staging(std::uint64_t bytes) {
  constexpr std::uint64_t kMostStagedAtOnce = 4 << 20;
  return kShortestHold + static_cast<Nanoseconds>(std::min(bytes, kMostStagedAtOnce));
}

}  // namespace stallmap::trace
