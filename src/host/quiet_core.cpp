#include "host/quiet_core.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>

#include "support/clock.hpp"
#include "support/statistics.hpp"

namespace stallmap {
namespace {

void add_unoptimized(std::uint64_t& sum, std::uint64_t term) {
  sum += term;
  asm volatile("" : "+r"(sum));
}

}  // namespace

double time_arithmetic() {
  // Independent sums fill the core's issue slots, which are what hyperthreads compete for.
  const auto sums = [](auto... sum) {
    for (std::uint64_t i = 0; i < 8000; ++i) (add_unoptimized(sum, i), ...);
  };
  const auto once = [&] { return time_us([&] { sums(1UL, 2UL, 3UL, 4UL, 5UL, 6UL, 7UL, 8UL); }); };
  // The median, so that neither an interrupt nor a sibling's pause decides.
  return Series{{once(), once(), once()}}.median();
}

void hop_to(int cpu, const Ids& allowed) {
  move_to({{cpu}});
  move_to({allowed});
}

QuietCore::QuietCore(const Ids& cpus, std::function<double()> time_here,
                     std::function<void(int)> hop)
    : cpus_(cpus.begin(), cpus.end()), time_here_(std::move(time_here)), hop_(std::move(hop)) {
  std::ranges::shuffle(cpus_, std::random_device{});
}

void QuietCore::seek(int here) {
  // More than clocks vary by, and less than a busy sibling costs.
  constexpr double kSlack = 1.15;
  if (cpus_.size() < 2) return;
  const bool surveyed = std::isfinite(fastest_us_);
  const auto quiet = [&](double us) {
    fastest_us_ = std::min(fastest_us_, us);
    return surveyed && us <= kSlack * fastest_us_;
  };
  const double here_us = time_here_();
  if (quiet(here_us)) return;
  std::map<double, int> tried = {{here_us, here}};
  for (std::size_t hops = 0; hops < std::min(kMostHops, cpus_.size()); ++hops) {
    const int cpu = cpus_[next_++ % cpus_.size()];
    hop_(cpu);
    const double us = time_here_();
    if (quiet(us)) return;
    tried.emplace(us, cpu);
  }
  hop_(tried.begin()->second);
}

}  // namespace stallmap
