#pragma once

#include <sys/types.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "gate/verdict.hpp"
#include "support/clock.hpp"

namespace stallmap {

/// Whether a thread of this process is neither running nor waiting for a CPU.
bool asleep(pid_t thread);

/// Watches the thread that made it, and calls `on_stuck` from another thread once it has gone
/// `patience` without a `tick`. A thread that is merely waiting for a CPU does not count as stuck.
class StallWatcher {
 public:
  StallWatcher(Micros patience, std::function<void()> on_stuck);
  StallWatcher(const StallWatcher&) = delete;
  StallWatcher& operator=(const StallWatcher&) = delete;
  ~StallWatcher() { stop(); }

  void tick() { ticks_.fetch_add(1, std::memory_order_relaxed); }

  /// Turns true before `on_stuck` is called.
  [[nodiscard]] bool stuck() const { return stuck_; }

  /// Ends the watch: `on_stuck` has returned or will not be called. Unlike `stop`, it does not wait
  /// for the other thread to end, which on a busy host takes a time slice.
  void dismiss();

  /// Ends the watch. True if the thread got stuck.
  bool stop();

 private:
  std::atomic<std::size_t> ticks_ = 0;
  std::atomic<bool> stuck_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread watcher_;
};

/// Makes calls 0, 1, 2 and so on until one is stuck for `patience`, and says how many returned
/// before it. `on_stuck` must get it moving again. Gives up after `most` calls or a second.
Limit count_returns(std::size_t most, Micros patience, const std::function<void(std::size_t)>& call,
                    std::function<void()> on_stuck);

}  // namespace stallmap
