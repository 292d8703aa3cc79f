#include "harness/disturbance_monitor.hpp"

#include <algorithm>
#include <utility>

#include "harness/process.hpp"

namespace stallmap {
namespace {

// Shorter than a process takes to get a context, so none comes and goes unseen.
constexpr auto kPeriod = std::chrono::milliseconds(100);

}  // namespace

DisturbanceMonitor::DisturbanceMonitor(std::function<Activity()> read_activity)
    : read_activity_(std::move(read_activity)) {
  const Activity before = read_activity_();
  strangers_.insert(before.processes.begin(), before.processes.end());
  note(before);
}

void DisturbanceMonitor::follow(pid_t worker) {
  worker_ = worker;
  watcher_ = std::jthread([this](const std::stop_token& stop) {
    const auto stopped_within_period = [&] {
      std::unique_lock lock(mutex_);
      return stopping_.wait_for(lock, stop, kPeriod, [&] { return stop.stop_requested(); });
    };
    while (!stopped_within_period()) note(read_activity_());
  });
}

std::string DisturbanceMonitor::take() {
  const std::lock_guard lock(mutex_);
  const auto seen = std::exchange(since_taken_, latest_);
  return join({seen.begin(), seen.end()}, " + ");
}

void DisturbanceMonitor::await_departures() const {
  const Stopwatch waited;
  while (!std::ranges::all_of(read_activity_().processes,
                              std::bind_front(&DisturbanceMonitor::was_here_first, this)) &&
         waited.elapsed() < std::chrono::seconds(2)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

// Newcomers are counted and not named: in a container the driver gives the host's process numbers.
bool DisturbanceMonitor::has_stranger(const Activity& activity) const {
  const auto known = std::bind_front(&DisturbanceMonitor::was_here_first, this);
  if (std::ranges::any_of(activity.processes, known)) return true;
  if (activity.processes.size() <= 1) return false;
  const std::size_t own = count_process_tree(worker_);
  // One of our own may have ended between the reading and the count.
  return activity.processes.size() > own && read_activity_().processes.size() > own;
}

void DisturbanceMonitor::note(const Activity& activity) {
  std::set<std::string> causes(activity.throttling.begin(), activity.throttling.end());
  if (has_stranger(activity)) causes.insert("other-process");
  const std::lock_guard lock(mutex_);
  since_taken_.insert(causes.begin(), causes.end());
  latest_ = std::move(causes);
}

}  // namespace stallmap
