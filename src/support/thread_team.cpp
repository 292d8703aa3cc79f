#include "support/thread_team.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "support/clock.hpp"

namespace stallmap {

ThreadTeam::ThreadTeam(std::size_t size) {
  for (std::size_t member = 0; member < size; ++member) {
    members_.emplace_back([this, member] { serve(member); });
  }
}

ThreadTeam::~ThreadTeam() {
  cancelled_ = true;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_.notify_all();
  for (auto& member : members_) member.join();
}

void ThreadTeam::serve(std::size_t member) {
  for (std::size_t served = 0;; ++served) {
    std::unique_lock lock(mutex_);
    work_.wait(lock, [&] { return stopping_ || generation_ != served; });
    if (stopping_) return;
    lock.unlock();
    std::exception_ptr failure;
    try {
      job_(member);
    } catch (...) {
      failure = std::current_exception();
      cancelled_ = true;
    }
    lock.lock();
    if (!failure_) failure_ = failure;
    if (--busy_ == 0) done_.notify_one();
  }
}

void ThreadTeam::start(Job job) {
  {
    const std::lock_guard lock(mutex_);
    job_ = std::move(job);
    busy_ = members_.size();
    cancelled_ = false;
    ++generation_;
  }
  work_.notify_all();
}

void ThreadTeam::wait() {
  std::unique_lock lock(mutex_);
  done_.wait(lock, [this] { return busy_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

double ThreadTeam::time_together(const Job& job) {
  std::atomic<std::size_t> awake = 0;
  std::vector<Clock::time_point> starts(members_.size());
  std::vector<Clock::time_point> ends(members_.size());
  run([&](std::size_t member) {
    for (++awake; awake < members_.size();) std::this_thread::yield();
    starts[member] = Clock::now();
    job(member);
    ends[member] = Clock::now();
  });
  return Micros(*std::max_element(ends.begin(), ends.end()) -
                *std::min_element(starts.begin(), starts.end()))
      .count();
}

void ThreadTeam::run_in_order(const Job& job, const std::function<void()>& last) {
  // It counts the members that are awake, and then those that are through.
  const auto steps = std::make_shared<std::atomic<std::size_t>>();
  const auto await = [this, steps](std::size_t turn) {
    while (*steps < members_.size() + turn && !cancelled_) std::this_thread::yield();
  };
  start([=](std::size_t member) {
    ++*steps;
    await(member);
    job(member);
    ++*steps;
  });
  await(members_.size());
  if (!cancelled_) last();
  wait();
}

Background::Background(std::function<void()> step) {
  team_.start([this, step = std::move(step)](std::size_t) {
    for (; !stopping_ && !team_.cancelled(); ++rounds_) step();
  });
  while (rounds_ == 0 && !team_.cancelled()) std::this_thread::yield();
  if (team_.cancelled()) team_.wait();
}

void Background::stop() {
  stopping_ = true;
  team_.wait();
}

}  // namespace stallmap
