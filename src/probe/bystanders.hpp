#pragma once

#include <sys/types.h>

#include <atomic>
#include <ctime>
#include <vector>

#include "probe/streams.hpp"
#include "support/thread_team.hpp"

namespace stallmap::probing {

/// Threads that launch into a stream while the thread that made them is stuck, to find out whether
/// the stream has room. There are several, because each has to win the driver's lock from a caller
/// that takes it back at once.
class Bystanders {
 public:
  explicit Bystanders(Streams& streams);

  /// Each starts one launch.
  void launch(Target target);

  /// Waits until a launch has returned, or until all threads have had their chance.
  [[nodiscard]] bool get_through() const;

  /// The processor time that they have used. It stands still while they sleep behind a lock.
  [[nodiscard]] Micros cpu_used() const;

  /// Once the stream has been opened.
  void wait() { team_.wait(); }

 private:
  struct Thread {
    pid_t id;
    clockid_t cpu_clock;
  };
  static Thread this_thread();

  Streams& streams_;
  // The caller is among them: it may hold the lock that the others need.
  std::vector<Thread> threads_;
  std::atomic<bool> through_ = false;
  ThreadTeam team_;
};

}  // namespace stallmap::probing
