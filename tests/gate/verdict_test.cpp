#include "gate/verdict.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "support/errors.hpp"

namespace stallmap {
namespace {

constexpr double kForever = 1e9;

// Each trial takes the next of these times to return, and the last from then on.
HoldTrial taking(std::vector<double> microseconds) {
  return [microseconds = std::move(microseconds), next = std::size_t{0}](Micros patience) mutable {
    EXPECT_LE(patience, kLongestHold);
    return microseconds[std::min(next++, microseconds.size() - 1)] > patience.count();
  };
}

TEST(Verdict, ACallThatNeverReturnsWaits) {
  EXPECT_TRUE(decide_waits(Micros(5), taking({kForever})));
}

TEST(Verdict, ASlowCallDoesNot) {
  for (const double took : {5.0, 40'000.0, 900'000.0}) {
    EXPECT_FALSE(decide_waits(Micros(took), taking({took * 1.2}))) << took;
  }
}

TEST(Verdict, AHiccupIsNotWaiting) {
  EXPECT_FALSE(decide_waits(Micros(5), taking({50'000, 5})));
  EXPECT_FALSE(decide_waits(Micros(5), taking({5, 50'000, 5})));
}

TEST(Verdict, ACallThatGoesBothWaysIsUnstableAndNotOutvoted) {
  EXPECT_THROW(decide_waits(Micros(5), taking({kForever, 5, 5, 5, kForever})), Unstable);
  EXPECT_THROW(decide_waits(Micros(5), taking({5, kForever})), Unstable);
}

TEST(Verdict, ACallSlowerThanAGateLivesGetsNoVerdict) {
  EXPECT_THROW(decide_waits(Micros(3e6), taking({3e6})), Unsupported);
}

// Takes `own` microseconds by itself, after waiting for the stream if it does.
ReleaseTrial call_of(bool waits, double own) {
  return [=](Micros patience) -> std::optional<Micros> {
    EXPECT_LE(patience, kLongestHold);
    if (waits) return Micros(own);
    return Micros(own) > patience ? std::optional(Micros(own) - patience) : std::nullopt;
  };
}

TEST(VerdictByRelease, IsRightHoweverMuchSlowerTheCallHasBecomeSinceItWasTimed) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> exponent(0, 5.5);
  for (int trial = 0; trial < 2000; ++trial) {
    const Micros timed(std::pow(10, exponent(random)));
    const double now = std::pow(10, exponent(random));
    for (const bool waits : {false, true}) {
      ASSERT_EQ(decide_waits_by_release(timed, call_of(waits, now)), waits)
          << timed.count() << " us, then " << now;
    }
  }
}

TEST(VerdictByRelease, AQuickCallThatWaitsCostsFourMilliseconds) {
  Micros held{};
  EXPECT_TRUE(decide_waits_by_release({}, [&](Micros patience) {
    held += patience;
    return Micros(20);
  }));
  EXPECT_EQ(held, Micros(4000));
}

TEST(VerdictByRelease, OneLongHiccupAfterAReleaseCostsNoVerdict) {
  int trials = 0;
  EXPECT_TRUE(decide_waits_by_release(Micros(5),
                                      [&](Micros) { return Micros(++trials == 1 ? 900'000 : 5); }));
}

TEST(VerdictByRelease, ACallThatBecameSlowerThanAGateLivesGetsNoVerdict) {
  EXPECT_THROW(decide_waits_by_release(Micros(5), call_of(false, 3e6)), Unsupported);
}

TEST(VerdictByRelease, OtherProcessesTurnsAreNotTakenForAWait) {
  std::mt19937 random(1);
  const auto wrong_verdicts = [&](bool crowded) {
    int wrong = 0;
    for (int call = 0; call < 2000; ++call) {
      const auto behind_turns = [&](Micros patience) {
        return call_of(false, std::uniform_real_distribution<double>(0, 5000)(random))(patience);
      };
      wrong += decide_waits_by_release({}, behind_turns, kLeastPatience, [=] { return crowded; });
    }
    return wrong;
  };
  EXPECT_GT(wrong_verdicts(false), 0);
  EXPECT_EQ(wrong_verdicts(true), 0);
  EXPECT_TRUE(
      decide_waits_by_release({}, call_of(true, 5000), kLeastPatience, [] { return true; }));
}

FillTrial counting(std::vector<Limit> counts) {
  return [counts = std::move(counts), next = std::size_t{0}](Micros) mutable {
    return counts[std::min(next++, counts.size() - 1)];
  };
}

TEST(Capacity, AHiccupIsNotTheLimit) {
  const Capacity found = decide_capacity(Micros(5), counting({{17, true}, {1024, true}}));
  EXPECT_EQ(found.lowest, 1024U);
  EXPECT_EQ(found.highest, 1024U);
}

TEST(Capacity, RealVariationIsARange) {
  const Capacity found = decide_capacity(
      Micros(5), counting({{5, true}, {9, true}, {5, true}, {9, true}, {7, true}, {9, true}}));
  EXPECT_EQ(found.lowest, 7U);
  EXPECT_EQ(found.highest, 9U);
}

TEST(Capacity, TwoCountsInARowThatAgreeAreEnough) {
  const Capacity found = decide_capacity(
      Micros(5), counting({{0, true}, {1000, true}, {1004, true}, {10'000, false}}));
  EXPECT_TRUE(found.limit_found);
  EXPECT_EQ(found.lowest, 1000U);
  EXPECT_EQ(found.highest, 1004U);
}

TEST(Capacity, TwoHiccupsAtOneCallDoNotOutvoteAHigherCount) {
  const Capacity found =
      decide_capacity(Micros(5), counting({{1021, true}, {0, true}, {0, true}, {1021, true}}));
  EXPECT_EQ(found.lowest, 1021U);
}

TEST(Capacity, OnACrowdedGpuOnlyPatientCountsStand) {
  const auto fill = [](Micros patience) {
    return Limit{patience > Micros(30'000) ? 2U : 0U, true};
  };
  EXPECT_EQ(decide_capacity(Micros(5), fill, [] { return true; }).lowest, 2U);
}

TEST(Capacity, NoLimitIsItsOwnAnswer) {
  const Capacity found = decide_capacity(Micros(5), counting({{17, true}, {10'000, false}}));
  EXPECT_FALSE(found.limit_found);
  EXPECT_EQ(found.lowest, 10'000U);
}

}  // namespace
}  // namespace stallmap
