#pragma once

#include <cstddef>
#include <filesystem>
#include <limits>

#include "support/clock.hpp"

namespace stallmap {

/// What a run knows of the host's load. It passes from each timed worker to the next.
struct LoadMemory {
  /// The fewest threads seen running on the whole host.
  std::size_t fewest_running = std::numeric_limits<std::size_t>::max();
  /// How much longer the run may wait, in all.
  double patience_us = 10e6;
  /// And at one time, since a worker that is silent for too long counts as hung.
  double longest_wait_us = 0;
};

/// Keeps timings out of spells in which other programs load the host. A load that was always there
/// is part of the machine, and is not waited for.
class BusyHost {
 public:
  /// `loadavg` is the kernel's file of that name.
  BusyHost(std::filesystem::path loadavg, LoadMemory memory);

  /// Whether a spell is on that there is still patience for.
  [[nodiscard]] bool in_spell();
  void wait_out_spell();
  [[nodiscard]] const LoadMemory& memory() const { return memory_; }

 private:
  [[nodiscard]] bool looks_busy();

  std::filesystem::path loadavg_;
  LoadMemory memory_;
  std::size_t spell_threads_;
};

}  // namespace stallmap
