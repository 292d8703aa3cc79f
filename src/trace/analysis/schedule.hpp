#pragma once

// A process as a graph of what had to wait for what. Replaying it as it is gives the recorded times
// less the tracer's cost; replaying it with some waits cured predicts the cured program. Times are
// nanoseconds from the start of the period, and every edge points to something earlier in its list.

#include <cstdint>
#include <vector>

namespace stallmap::trace {

inline constexpr std::uint32_t kNone = 0xffffffff;

/// One call of a host thread.
struct Step {
  std::uint32_t thread = 0;
  std::uint32_t suspect = kNone;  // whose cure removes this call's wait
  std::uint32_t awaited = kNone;  // a task
  std::uint32_t holder = kNone;   // another thread's step, which must end first
  std::uint32_t tasks_end = 0;    // its own tasks follow those of the step before
  float gap = 0;                  // host code since the thread's last call, or since a hand-over
  float own = 0;                  // the least that it takes
  float cured = 0;                // what it takes once cured
  float wake_up = 0;              // from the end of what it waits for to its return
  float trimming = 0;             // the part of `own` and `wake_up` that goes once pools are cured
  bool awaits_input = false;      // which comes when it comes: see Schedule::inputs
  bool vanishes = false;          // once cured, and with it the host code before it
  bool is_on_request = false;     // its thread is a pool's, and starts when it is handed over to
  bool awaits_everything = false;
  bool awaits_own_work = false;
  bool is_handed_over = false;
};

/// One piece of GPU work.
struct Task {
  std::uint32_t previous = kNone;  // in its stream
  std::uint32_t other = kNone;     // in another stream
  float after_call = 0;
  float after_previous = 0;
  float after_other = 0;
  float duration = 0;
  float cured_duration = 0;
  bool starts_in_call = false;  // so `after_call` counts from the call's start, not its return
  bool is_held = false;         // by something that has no record
};

/// A thread resumed at `step` because another thread had finished step `after`.
struct HandOver {
  std::uint32_t step = 0;
  std::uint32_t after = 0;
};

struct Schedule {
  struct Thread {
    double start = 0;
    bool drives_gpu = false;  // the others do not decide when the run ends
  };
  std::vector<Thread> threads;
  std::vector<Step> steps;
  std::vector<Task> tasks;
  std::vector<HandOver> hand_overs;  // by step
  std::vector<double> inputs;        // when each step that awaits input gets it
  std::uint32_t pool_suspect = kNone;
};

/// Why a GPU stood idle.
struct IdleTime {
  double between_launches = 0;
  double held = 0;  // work was queued, but did not start
  double in_host_code = 0;
  std::vector<std::pair<std::uint32_t, double>> ended_by;  // each pause in host code, by step
};

class Replayer {
 public:
  explicit Replayer(const Schedule& schedule);

  /// When the period would end, with the waits of the marked suspects removed.
  /// `host_pace` scales the time of host code and of calls.
  double run(const std::vector<bool>& cured, double host_pace = 1);

  /// Of the last run.
  [[nodiscard]] IdleTime idle_time() const;

 private:
  void run_tasks(std::uint32_t first, std::uint32_t end, double call_start, double call_end,
                 bool is_cured);

  const Schedule& schedule_;
  std::vector<double> step_ends_;
  std::vector<double> task_starts_;
  std::vector<double> task_ends_;
  double all_done_ = 0;
  double end_ = 0;
};

}  // namespace stallmap::trace
