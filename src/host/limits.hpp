#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <vector>

namespace stallmap {

/// What this process may take of the host. Slurm, systemd and containers set their limits on a
/// control group, of version 1 or 2, and a group is bound by the limits of all those above it.
class HostLimits {
 public:
  explicit HostLimits(std::filesystem::path proc = "/proc");

  /// What could still be allocated without swapping or being killed.
  [[nodiscard]] std::size_t available_bytes() const;

  /// The tightest quota of CPU time, in CPUs.
  [[nodiscard]] std::optional<double> cpu_quota() const;

  /// How many threads can be busy at once, by affinity and quota. At least 1.
  [[nodiscard]] std::size_t usable_cpus() const;

  /// Rises whenever a quota has stopped this process's group, by the time that it runs again.
  [[nodiscard]] std::size_t times_throttled() const;

 private:
  std::filesystem::path proc_;
  std::vector<std::filesystem::path> memory_groups_;
  /// Only those with a quota.
  std::vector<std::filesystem::path> cpu_groups_;
};

}  // namespace stallmap
