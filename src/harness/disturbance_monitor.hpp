#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "harness/link_watch.hpp"
#include "harness/target.hpp"
#include "host/limits.hpp"

namespace stallmap {

constexpr const char* kOtherProcess = "other-process";

/// Watches a GPU for throttling and for other people's processes, and the host for a CPU quota that
/// runs out.
class DisturbanceMonitor {
 public:
  DisturbanceMonitor(const Platform& platform, const Target& target);

  /// Looks several times a second from here on. No worker may be alive, so that every process on
  /// the GPU is known as a stranger.
  void start();
  /// That process and its descendants are ours.
  void add_worker(pid_t worker);
  void remove_worker(pid_t worker);
  /// What has disturbed the workers since the last call; empty if nothing has.
  std::string take();
  /// Whether another process was using the GPU at the latest look.
  [[nodiscard]] bool crowded();
  /// Once the workers have ended. Waits for their children, which may outlast them by a moment and
  /// would be taken for strangers by the next `start`.
  void stop();
  /// Brings the manifest's `pcie` up to what the link was seen to reach.
  void update_link(Json& manifest);

 private:
  [[nodiscard]] Activity read_activity() const;
  [[nodiscard]] bool is_stranger(unsigned process) const { return strangers_.contains(process); }
  [[nodiscard]] bool has_newcomer(const Activity& activity);
  [[nodiscard]] bool has_busy_stranger(const Activity& activity) const;
  void check_idle_without_us();
  void note(const Activity& activity);
  void watch_link();

  const Platform& platform_;
  GpuAddress gpu_;
  bool under_mps_;
  HostLimits limits_;
  std::size_t times_throttled_ = 0;
  /// As the driver numbers them.
  std::set<unsigned> strangers_;
  std::set<unsigned> once_ours_;
  bool in_use_without_us_ = false;
  std::optional<Stopwatch> since_idle_check_;
  std::mutex mutex_;
  LinkWatch link_;
  std::vector<pid_t> workers_;
  std::set<std::string> latest_;
  std::set<std::string> since_taken_;
  std::condition_variable_any stopping_;
  std::jthread watcher_;
};

}  // namespace stallmap
