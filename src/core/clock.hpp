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

}  // namespace stallmap
