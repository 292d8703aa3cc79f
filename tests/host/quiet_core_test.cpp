#include "host/quiet_core.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <random>
#include <thread>

#include "host/host_facts.hpp"

namespace stallmap {
namespace {

constexpr double kQuiet = 6;
constexpr double kShared = 9;

struct Host {
  std::vector<double> us_by_cpu;
  std::size_t cpu = 0;
  std::size_t hops = 0;

  [[nodiscard]] int here() const { return static_cast<int>(cpu); }

  QuietCore core() {
    Ids cpus;
    for (std::size_t id = 0; id < us_by_cpu.size(); ++id) cpus.insert(static_cast<int>(id));
    return {cpus, [this] { return us_by_cpu.at(cpu); },
            [this](int to) {
              cpu = static_cast<std::size_t>(to);
              ++hops;
            }};
  }
};

TEST(QuietCore, FindsTheOneQuietCoreAndFollowsIt) {
  std::mt19937 random(1);
  Host host{std::vector(QuietCore::kMostHops, kShared)};
  QuietCore core = host.core();
  for (int round = 0; round < 100; ++round) {
    const std::size_t quiet = random() % host.us_by_cpu.size();
    host.us_by_cpu[quiet] = kQuiet;
    core.seek(host.here());
    ASSERT_EQ(host.cpu, quiet);
    host.us_by_cpu[quiet] = kShared;
  }
}

TEST(QuietCore, StaysWhileItsCoreIsAboutAsFastAsAny) {
  Host host{{kQuiet, kQuiet, kQuiet}};
  QuietCore core = host.core();
  core.seek(host.here());
  host.hops = 0;
  host.us_by_cpu[host.cpu] = 1.1 * kQuiet;
  core.seek(host.here());
  EXPECT_EQ(host.hops, 0U);
}

TEST(QuietCore, SettlesForTheBestWhenAllAreShared) {
  Host host{{kQuiet, kQuiet, kQuiet}};
  QuietCore core = host.core();
  core.seek(host.here());
  host.us_by_cpu = {kShared + 1, kShared, kShared + 2};
  core.seek(host.here());
  EXPECT_EQ(host.cpu, 1U);
}

TEST(QuietCore, ComesBackIfItFindsNothingBetter) {
  Host host{std::vector(200, kShared)};
  QuietCore core = host.core();
  for (const double own : {kQuiet, 1.2 * kQuiet}) {
    host.us_by_cpu[0] = own;
    core.seek(host.here());
    EXPECT_EQ(host.cpu, 0U);
  }
}

TEST(QuietCore, HopsLittleOnALargeHostAndNeverWithOneCpu) {
  for (const auto& [cpus, hops] : {std::pair{200U, QuietCore::kMostHops + 1}, {1U, 0}}) {
    Host host{std::vector(cpus, kShared)};
    host.core().seek(host.here());
    EXPECT_EQ(host.hops, hops);
  }
}

TEST(QuietCore, AHopLeavesLaterThreadsFree) {
  const Ids allowed = parse_ids(process_status("Cpus_allowed_list"));
  hop_to(*allowed.rbegin(), allowed);
  cpu_set_t inherited{};
  std::thread([&] { sched_getaffinity(0, sizeof inherited, &inherited); }).join();
  EXPECT_EQ(static_cast<std::size_t>(CPU_COUNT(&inherited)), allowed.size());
}

TEST(QuietCore, TheArithmeticIsNotOptimizedAway) { EXPECT_GT(time_arithmetic(), 1); }

}  // namespace
}  // namespace stallmap
