#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "host/activity.hpp"

namespace stallmap {

/// Watches a GPU for throttling and for other people's processes during one worker's life.
class DisturbanceMonitor {
 public:
  /// To be made while no worker lives, so that every process on the GPU is known as a stranger.
  explicit DisturbanceMonitor(std::function<Activity()> read_activity);

  /// From here on, looks several times a second.
  void follow(pid_t worker);

  /// What has disturbed the GPU since the last call; empty if nothing has.
  std::string take();

  /// Once the worker has ended. Its children may outlast it by a moment, and the next
  /// DisturbanceMonitor would take them for strangers.
  void await_departures() const;

 private:
  [[nodiscard]] bool was_here_first(unsigned process) const { return strangers_.contains(process); }
  [[nodiscard]] bool has_stranger(const Activity& activity) const;
  void note(const Activity& activity);

  std::function<Activity()> read_activity_;
  std::set<unsigned> strangers_;
  pid_t worker_ = 0;
  std::mutex mutex_;
  std::set<std::string> latest_;
  std::set<std::string> since_taken_;
  std::condition_variable_any stopping_;
  std::jthread watcher_;
};

}  // namespace stallmap
