#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace stallmap {

/// Threads that stay alive between jobs, so that each keeps its per-thread stream and no job pays
/// for starting them. They sleep while idle.
class ThreadTeam {
 public:
  using Job = std::function<void(std::size_t member)>;

  explicit ThreadTeam(std::size_t size);
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;
  ~ThreadTeam();

  /// Has every member run `job`. The previous job must have been waited for.
  void start(Job job);

  /// Rethrows the first exception that a member threw.
  void wait();

  void run(Job job) {
    start(std::move(job));
    wait();
  }

  /// Runs `job` once every member is awake. Returns microseconds from the first start to the last
  /// end.
  double time_together(const Job& job);

  /// Once every member is awake, each runs `job` when the one before it has. The caller then runs
  /// `last` at once.
  void run_in_order(const Job& job, const std::function<void()>& last);

  /// True once a member has thrown or the team is being destroyed: loops in a job must then end.
  [[nodiscard]] bool cancelled() const { return cancelled_; }

 private:
  void serve(std::size_t member);

  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable done_;
  Job job_;
  std::size_t generation_ = 0;
  std::size_t busy_ = 0;
  bool stopping_ = false;
  std::atomic<bool> cancelled_ = false;
  std::exception_ptr failure_;
  std::vector<std::thread> members_;
};

/// Calls `step` over and over on another thread, until stopped or destroyed.
class Background {
 public:
  /// Returns when `step` has been through once.
  explicit Background(std::function<void()> step);

  /// Rethrows what `step` threw.
  void stop();

 private:
  std::atomic<std::size_t> rounds_ = 0;
  std::atomic<bool> stopping_ = false;
  ThreadTeam team_{1};
};

}  // namespace stallmap
