#pragma once

#include <chrono>
#include <ctime>

namespace stallmap {

using Clock = std::chrono::steady_clock;
using Micros = std::chrono::duration<double, std::micro>;

class Stopwatch {
 public:
  [[nodiscard]] Micros elapsed() const { return Clock::now() - start_; }
  [[nodiscard]] double us() const { return elapsed().count(); }

 private:
  Clock::time_point start_ = Clock::now();
};

/// The processor time that a thread has used; by default the calling one.
inline Micros cpu_time(clockid_t clock = CLOCK_THREAD_CPUTIME_ID) {
  timespec used{};
  clock_gettime(clock, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

template <class Action>
double time_us(const Action& action) {
  const Stopwatch watch;
  action();
  return watch.us();
}

/// Spins until `done`, for at most `limit`. Returns `done`.
template <class Condition>
bool spin_until(const Condition& done, Micros limit) {
  const Stopwatch watch;
  while (!done()) {
    if (watch.elapsed() > limit) return done();
  }
  return true;
}

/// Spins, because a sleep can overshoot by far more than a short pause lasts.
inline void pause_for(Micros time) {
  spin_until([] { return false; }, time);
}

}  // namespace stallmap
