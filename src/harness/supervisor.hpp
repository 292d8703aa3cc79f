#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "harness/disturbance_monitor.hpp"
#include "harness/messages.hpp"
#include "harness/process.hpp"

namespace stallmap {

/// The parent's handle on a job. A case that fails, crashes or is silent for `case_limit` gets a
/// `failed` answer and no more visits, and a fresh process takes the rest. None outlives this.
class SupervisedWorker {
 public:
  SupervisedWorker(Job job, Environment environment, Micros case_limit,
                   DisturbanceMonitor& disturbances);

  /// Returns once a worker that takes turns has its context.
  void await_ready();
  [[nodiscard]] bool is_next(const std::string& name) const;
  /// The answer for the next visit, marked with whatever disturbed the GPU meanwhile.
  Answer measure_next(int cpu);
  /// Ends the process. Returns the peak host memory of all that worked on the job.
  std::size_t finish();

 private:
  void start();
  ChildProcess::Ending end(Micros grace);

  Job job_;
  Environment environment_;
  Micros case_limit_;
  DisturbanceMonitor& disturbances_;
  std::optional<ChildProcess> process_;
  bool ready_ = false;
  std::size_t peak_bytes_ = 0;
};

/// Takes the workers through `visits`, of which each one's job is a part. On each visit they go one
/// after the other on one CPU, and who goes first rotates with the case's visits and with
/// `process`.
void take_turns(std::deque<SupervisedWorker>& workers, const Strings& visits, int process,
                const std::function<void(std::size_t worker, const Answer&)>& on_answer);

}  // namespace stallmap
