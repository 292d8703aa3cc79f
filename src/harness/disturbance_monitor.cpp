#include "harness/disturbance_monitor.hpp"

#include <algorithm>
#include <utility>

namespace stallmap {
namespace {

// Shorter than a process takes to get a context, so none comes and goes unseen.
constexpr auto kPeriod = std::chrono::milliseconds(100);

}  // namespace

DisturbanceMonitor::DisturbanceMonitor(const Platform& platform, const Target& target)
    : platform_(platform),
      gpu_(target.gpu()),
      under_mps_(target.facts.at("gpu").value("mps", Json()) == true),
      limits_(platform.proc),
      link_(target.facts.value("pcie", Json())) {}

Activity DisturbanceMonitor::read_activity() const {
  Activity activity = platform_.read_activity(gpu_);
  // The MPS server is listed in place of its clients, so ours cannot be told from others.
  if (under_mps_) activity.processes.clear();
  return activity;
}

void DisturbanceMonitor::start() {
  const Activity before = read_activity();
  strangers_ = {before.processes.begin(), before.processes.end()};
  std::erase_if(once_ours_, std::bind_front(&DisturbanceMonitor::is_stranger, this));
  since_taken_.clear();
  if (!strangers_.empty()) check_idle_without_us();
  note(before);
  times_throttled_ = limits_.times_throttled();
  watcher_ = std::jthread([this](const std::stop_token& stop) {
    const auto stopped_within_period = [&] {
      std::unique_lock lock(mutex_);
      return stopping_.wait_for(lock, stop, kPeriod, [&] { return stop.stop_requested(); });
    };
    while (!stopped_within_period()) {
      note(read_activity());
      watch_link();
    }
  });
}

void DisturbanceMonitor::add_worker(pid_t worker) {
  const std::lock_guard lock(mutex_);
  workers_.push_back(worker);
}

void DisturbanceMonitor::remove_worker(pid_t worker) {
  const std::lock_guard lock(mutex_);
  std::erase(workers_, worker);
}

std::string DisturbanceMonitor::take() {
  const std::lock_guard lock(mutex_);
  auto seen = std::exchange(since_taken_, latest_);
  const std::size_t times = limits_.times_throttled();
  if (std::exchange(times_throttled_, times) != times) seen.insert("cpu-quota");
  return join({seen.begin(), seen.end()}, " + ");
}

bool DisturbanceMonitor::crowded() {
  const std::lock_guard lock(mutex_);
  return latest_.contains(kOtherProcess);
}

void DisturbanceMonitor::stop() {
  watcher_ = {};
  const Stopwatch waited;
  while (!std::ranges::all_of(read_activity().processes,
                              std::bind_front(&DisturbanceMonitor::is_stranger, this)) &&
         waited.elapsed() < std::chrono::seconds(2)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

void DisturbanceMonitor::watch_link() {
  std::unique_lock lock(mutex_);
  if (workers_.empty() || !link_.wants_reading()) return;
  lock.unlock();
  const Json reading = platform_.monitor(gpu_).value("pcie", Json());
  lock.lock();
  link_.note(reading);
}

void DisturbanceMonitor::update_link(Json& manifest) {
  const std::lock_guard lock(mutex_);
  if (manifest.contains("pcie")) link_.update(manifest["pcie"]);
}

// Newcomers are counted and not named: in a container the driver gives the host's process numbers.
bool DisturbanceMonitor::has_newcomer(const Activity& activity) {
  const auto arrivals = [&](const Activity& seen) {
    return static_cast<std::size_t>(
        std::ranges::count_if(seen.processes, [&](unsigned one) { return !is_stranger(one); }));
  };
  std::unique_lock lock(mutex_);
  const std::vector workers = workers_;
  lock.unlock();
  if (arrivals(activity) <= workers.size()) return false;
  std::size_t own = 0;
  for (const pid_t worker : workers) own += count_process_tree(worker);
  // One of our own may have ended between the reading and the count.
  return arrivals(activity) > own && arrivals(read_activity()) > own;
}

// A stranger counts as idle only if all the GPU's recent work is known to be ours.
bool DisturbanceMonitor::has_busy_stranger(const Activity& activity) const {
  if (std::ranges::none_of(activity.processes,
                           std::bind_front(&DisturbanceMonitor::is_stranger, this))) {
    return false;
  }
  const auto usage = platform_.read_usage(gpu_);
  const auto ours = [&](unsigned one) { return once_ours_.contains(one); };
  return in_use_without_us_ || !usage || !std::ranges::all_of(usage->busy_processes, ours);
}

// A stranger's copies are charged to whoever last ran a kernel, so they show only while no worker
// lives. Our own last work takes a moment to fade from the reading, which makes this slow.
void DisturbanceMonitor::check_idle_without_us() {
  constexpr auto kLongestFade = std::chrono::milliseconds(1200);
  constexpr auto kBetweenChecks = std::chrono::seconds(4);
  if (since_idle_check_ && since_idle_check_->elapsed() < kBetweenChecks) return;
  for (const Stopwatch waited;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    const auto usage = platform_.read_usage(gpu_);
    in_use_without_us_ = usage && usage->in_use;
    if (!in_use_without_us_ || waited.elapsed() > kLongestFade) break;
  }
  since_idle_check_.emplace();
}

void DisturbanceMonitor::note(const Activity& activity) {
  for (const unsigned process : activity.processes) {
    if (!is_stranger(process)) once_ours_.insert(process);
  }
  std::set<std::string> causes(activity.throttling.begin(), activity.throttling.end());
  if (has_newcomer(activity) || has_busy_stranger(activity)) causes.insert(kOtherProcess);
  const std::lock_guard lock(mutex_);
  since_taken_.insert(causes.begin(), causes.end());
  latest_ = std::move(causes);
}

}  // namespace stallmap
