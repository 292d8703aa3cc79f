#include "trace/analysis/schedule.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "trace/analysis/thresholds.hpp"

namespace stallmap::trace {
namespace {

constexpr double kLongAgo = std::numeric_limits<double>::lowest();

}  // namespace

Replayer::Replayer(const Schedule& schedule)
    : schedule_(schedule),
      step_ends_(schedule.steps.size()),
      task_starts_(schedule.tasks.size()),
      task_ends_(schedule.tasks.size()) {}

void Replayer::run_tasks(std::uint32_t first, std::uint32_t end, double call_start, double call_end,
                         bool is_cured) {
  for (std::uint32_t index = first; index < end; ++index) {
    const Task& task = schedule_.tasks[index];
    double start = (task.starts_in_call ? call_start : call_end) + task.after_call;
    if (is_cured && !task.is_held) start = std::min(start, call_end + kLaunchLatency);
    if (task.previous != kNone) {
      start = std::max(start, task_ends_[task.previous] + task.after_previous);
    }
    if (task.other != kNone) start = std::max(start, task_ends_[task.other] + task.after_other);
    task_starts_[index] = start;
    task_ends_[index] = start + (is_cured ? task.cured_duration : task.duration);
    all_done_ = std::max(all_done_, task_ends_[index]);
  }
}

double Replayer::run(const std::vector<bool>& cured, double host_pace) {
  std::vector<double> clocks;
  for (const Schedule::Thread& thread : schedule_.threads) clocks.push_back(thread.start);
  all_done_ = kLongAgo;
  auto hand_over = schedule_.hand_overs.begin();
  auto input = schedule_.inputs.begin();
  const bool keeps_pools = schedule_.pool_suspect != kNone && cured[schedule_.pool_suspect];
  std::uint32_t first_task = 0;
  for (std::uint32_t index = 0; index < schedule_.steps.size(); ++index) {
    const Step& step = schedule_.steps[index];
    double start = step.is_on_request ? kLongAgo : clocks[step.thread];
    for (;
         step.is_handed_over && hand_over != schedule_.hand_overs.end() && hand_over->step == index;
         ++hand_over) {
      start = std::max(start, step_ends_[hand_over->after]);
    }
    const bool is_cured = step.suspect != kNone && cured[step.suspect];
    const double pace = start < 0 ? 1 : host_pace;
    if (!is_cured || !step.vanishes) start += pace * step.gap;

    const double saved = keeps_pools ? step.trimming : 0;
    const double own = (step.suspect == kNone ? pace : 1) * (step.own - saved);
    // A cure does not reach back to before the period.
    double end = is_cured ? std::max(0.0, start + step.cured) : start + own;
    const auto wait_until = [&](double time) {
      if (!is_cured) end = std::max(end, time + step.wake_up - saved);
    };
    if (step.awaits_input) wait_until(*input++);
    if (step.awaits_everything) wait_until(all_done_);
    if (step.awaited != kNone) wait_until(task_ends_[step.awaited]);
    if (step.holder != kNone) wait_until(step_ends_[step.holder]);
    run_tasks(first_task, step.tasks_end, start, end, is_cured);
    if (step.awaits_own_work) wait_until(task_ends_[step.tasks_end - 1]);
    first_task = step.tasks_end;
    clocks[step.thread] = step_ends_[index] = end;
  }
  end_ = std::max(0.0, all_done_);
  for (std::size_t thread = 0; thread < clocks.size(); ++thread) {
    if (schedule_.threads[thread].drives_gpu) end_ = std::max(end_, clocks[thread]);
  }
  return end_;
}

IdleTime Replayer::idle_time() const {
  std::vector<std::uint32_t> order(task_starts_.size());
  std::iota(order.begin(), order.end(), 0);
  const auto start_of = [&](std::uint32_t task) { return task_starts_[task]; };
  if (!std::ranges::is_sorted(order, {}, start_of)) std::ranges::stable_sort(order, {}, start_of);

  IdleTime idle;
  const auto add_pause = [&](double pause, std::size_t step) {
    if (pause < kLongestLaunchGap) {
      idle.between_launches += pause;
    } else {
      idle.in_host_code += pause;
      idle.ended_by.emplace_back(static_cast<std::uint32_t>(step), pause);
    }
  };
  double busy_until = 0;
  for (const std::uint32_t task : order) {
    const double pause = task_starts_[task] - busy_until;
    busy_until = std::max(busy_until, task_ends_[task]);
    if (pause <= 0) continue;
    const double held = schedule_.tasks[task].is_held
                            ? std::min<double>(pause, schedule_.tasks[task].after_previous)
                            : 0;
    idle.held += held;
    const auto& steps = schedule_.steps;
    add_pause(pause - held,
              pause - held < kLongestLaunchGap
                  ? 0
                  : std::ranges::upper_bound(steps, task, {}, &Step::tasks_end) - steps.begin());
  }
  if (end_ > busy_until) add_pause(end_ - busy_until, schedule_.steps.size() - 1);
  return idle;
}

}  // namespace stallmap::trace
