#include "host/activity.hpp"

#include <gtest/gtest.h>

namespace stallmap {
namespace {

TEST(Activity, ThePowerCapOfARestingCardIsNoThrottling) {
  EXPECT_EQ(throttling_reasons(kPowerCap, {8, 12'000, 200'000}), Strings{});
  EXPECT_EQ(throttling_reasons(kPowerCap, {.performance_state = 8}), Strings{});
  EXPECT_EQ(throttling_reasons(kPowerCap | 0x01, {}), Strings{});
  EXPECT_EQ(throttling_reasons(kPowerCap | 0x20, {8, 12'000, 200'000}),
            Strings{"software-thermal"});
}

TEST(Activity, ThePowerCapCountsAtWorkNearTheLimitAndWhereNothingElseIsKnown) {
  for (const PowerState power : {PowerState{0, 240'000, 700'000}, PowerState{2, 314'000, 315'000},
                                 PowerState{5, 29'000, 30'000}, PowerState{}}) {
    EXPECT_EQ(throttling_reasons(kPowerCap, power), Strings{"power-cap"});
  }
}

}  // namespace
}  // namespace stallmap
