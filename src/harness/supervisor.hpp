#pragma once

#include <deque>
#include <map>
#include <optional>
#include <variant>

#include "harness/disturbance_monitor.hpp"
#include "harness/messages.hpp"
#include "harness/process.hpp"

namespace stallmap {

/// The parent's handle on a worker. A case that fails, crashes or is silent for `case_limit` gets a
/// `failed` answer and no more visits, and a fresh process takes the rest. None outlives this.
class SupervisedWorker {
 public:
  SupervisedWorker(Environment environment, Micros case_limit, DisturbanceMonitor& disturbances);

  /// After the last job is done. The process that did it takes this one too.
  void assign(Job job);

  using Message = std::variant<Pause, Answer>;

  [[nodiscard]] bool is_next(const std::string& name) const;
  /// Waits for the worker to pause, or to end its visit.
  Message receive();
  /// After a Pause.
  void resume(int cpu);
  /// Ends the process.
  void finish();

 private:
  void send_job();
  std::string end(Micros grace);

  Job job_;
  Environment environment_;
  Micros case_limit_;
  DisturbanceMonitor& disturbances_;
  std::optional<ChildProcess> process_;
};

/// Takes those workers whose next case is `name` through one visit to it, and gives their answers
/// by their place. Those that want a turn get one after the other on one CPU, starting with
/// `first`.
std::map<std::size_t, Answer> visit_together(std::deque<SupervisedWorker>& workers,
                                             const std::string& name, std::size_t first);

}  // namespace stallmap
