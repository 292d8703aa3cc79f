#include "support/thread_team.hpp"

#include <gtest/gtest.h>

#include "support/clock.hpp"

namespace stallmap {
namespace {

using std::chrono::seconds;

TEST(ThreadTeam, RunsEachMemberOnceAndPassesOnAFailure) {
  ThreadTeam team(3);
  std::atomic<std::size_t> sum = 0;
  EXPECT_THROW(team.run([&](std::size_t member) {
    if (member == 1) throw std::runtime_error("one fails");
    spin_until([&] { return team.cancelled(); }, seconds(20));
  }),
               std::runtime_error);
  for (int i = 0; i < 50; ++i) team.run([&](std::size_t member) { sum += member + 1; });
  EXPECT_EQ(sum, 300U);
}

TEST(Background, AFailingStepReachesTheCaller) {
  EXPECT_THROW(Background([] { throw std::runtime_error("at once"); }), std::runtime_error);
}

}  // namespace
}  // namespace stallmap
