#include <gtest/gtest.h>

#include <future>

#include "core/crew.hpp"
#include "core/watch.hpp"

namespace stallmap {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

TEST(Watch, FreesAThreadThatSleepsAndOneThatSpins) {
  std::promise<void> woken;
  Watch sleeper(milliseconds(5), [&] { woken.set_value(); });
  EXPECT_EQ(woken.get_future().wait_for(seconds(20)), std::future_status::ready);
  EXPECT_TRUE(sleeper.stop());

  const Stopwatch watch;
  Watch spinner(milliseconds(5), [] {});
  EXPECT_TRUE(spin_until([&] { return spinner.stuck(); }, seconds(20)));
  EXPECT_GE(watch.elapsed(), milliseconds(5));
}

TEST(Watch, LeavesAThreadThatGetsOn) {
  Watch watch(milliseconds(300), [] { FAIL(); });
  for (int i = 0; i < 40; ++i) {
    std::this_thread::sleep_for(milliseconds(10));
    watch.tick();
  }
  EXPECT_FALSE(watch.stop());
}

TEST(Watch, CountsTheCallsBeforeTheOneThatSticks) {
  std::atomic<bool> open = false;
  const auto call = [&](std::size_t index) {
    if (index >= 123) spin_until([&] { return open.load(); }, seconds(20));
  };
  const Limit limit = count_returns(1000, milliseconds(100), call, [&] { open = true; });
  EXPECT_TRUE(limit.found);
  EXPECT_EQ(limit.value, 123U);
  EXPECT_FALSE(count_returns(1000, milliseconds(100), call, [] {}).found);
}

TEST(Crew, RunsEachMemberOnceAndPassesOnAFailure) {
  Crew crew(3);
  std::atomic<std::size_t> sum = 0;
  EXPECT_THROW(crew.run([&](std::size_t member) {
    if (member == 1) throw std::runtime_error("one fails");
    spin_until([&] { return crew.cancelled(); }, seconds(20));
  }),
               std::runtime_error);
  for (int i = 0; i < 50; ++i) crew.run([&](std::size_t member) { sum += member + 1; });
  EXPECT_EQ(sum, 300U);
}

TEST(Background, AFailingStepReachesTheCaller) {
  EXPECT_THROW(Background([] { throw std::runtime_error("at once"); }), std::runtime_error);
}

}  // namespace
}  // namespace stallmap
