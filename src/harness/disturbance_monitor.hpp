#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "harness/target.hpp"

namespace stallmap {

/// Watches a GPU for throttling, and for other people's processes at work on it.
class DisturbanceMonitor {
 public:
  DisturbanceMonitor(const Platform& platform, const Target& target);

  /// Looks several times a second from here on. No worker may be alive, so that every process on
  /// the GPU is known as a stranger.
  void start();
  /// That process and its descendants are ours.
  void add_worker(pid_t worker);
  void remove_worker(pid_t worker);
  /// What has disturbed the GPU since the last call; empty if nothing has.
  std::string take();
  /// Once the workers have ended. Waits for their children, which may outlast them by a moment and
  /// would be taken for strangers by the next `start`.
  void stop();

 private:
  [[nodiscard]] Activity read_activity() const;
  [[nodiscard]] bool is_stranger(unsigned process) const { return strangers_.contains(process); }
  [[nodiscard]] bool has_newcomer(const Activity& activity);
  [[nodiscard]] bool has_busy_stranger(const Activity& activity) const;
  void check_idle_without_us();
  void note(const Activity& activity);

  const Platform& platform_;
  std::string pci_bus_id_;
  bool under_mps_;
  /// As the driver numbers them.
  std::set<unsigned> strangers_;
  std::set<unsigned> once_ours_;
  bool in_use_without_us_ = false;
  std::optional<Stopwatch> since_idle_check_;
  std::mutex mutex_;
  std::vector<pid_t> workers_;
  std::set<std::string> latest_;
  std::set<std::string> since_taken_;
  std::condition_variable_any stopping_;
  std::jthread watcher_;
};

}  // namespace stallmap
