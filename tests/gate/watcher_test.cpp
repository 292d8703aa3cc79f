#include <gtest/gtest.h>

#include <future>

#include "gate/watcher.hpp"

namespace stallmap {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

TEST(StallWatcher, FreesAThreadThatSleepsAndOneThatSpins) {
  std::promise<void> woken;
  StallWatcher sleeper(milliseconds(5), [&] { woken.set_value(); });
  EXPECT_EQ(woken.get_future().wait_for(seconds(20)), std::future_status::ready);
  EXPECT_TRUE(sleeper.stop());

  const Stopwatch watch;
  StallWatcher spinner(milliseconds(5), [] {});
  EXPECT_TRUE(spin_until([&] { return spinner.stuck(); }, seconds(20)));
  EXPECT_GE(watch.elapsed(), milliseconds(5));
}

TEST(StallWatcher, LeavesAThreadThatGetsOn) {
  StallWatcher watcher(milliseconds(300), [] { FAIL(); });
  for (int i = 0; i < 40; ++i) {
    std::this_thread::sleep_for(milliseconds(10));
    watcher.tick();
  }
  EXPECT_FALSE(watcher.stop());
}

TEST(StallWatcher, CountsTheCallsBeforeTheOneThatSticks) {
  std::atomic<bool> open = false;
  const auto call = [&](std::size_t index) {
    if (index >= 123) spin_until([&] { return open.load(); }, seconds(20));
  };
  const Limit limit = count_returns(1000, milliseconds(100), call, [&] { open = true; });
  EXPECT_TRUE(limit.found);
  EXPECT_EQ(limit.value, 123U);
  EXPECT_FALSE(count_returns(1000, milliseconds(100), call, [] {}).found);
}

}  // namespace
}  // namespace stallmap
