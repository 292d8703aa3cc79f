#include "results/sharpness.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "support/statistics.hpp"

namespace stallmap {
namespace {

const double kTenPercent = std::log1p(Sharpness::kWithin);

TEST(Sharpness, AStrayProcessTakesTwoMoreToOutvote) {
  EXPECT_GT(margin_between_runs({10, 10}), kTenPercent);
  EXPECT_LT(margin_between_runs({10, 10.1, 10.2}), kTenPercent);
  EXPECT_GT(margin_between_runs({10, 10.1, 15}), kTenPercent);
  EXPECT_GT(margin_between_runs({10, 10.1, 15, 10.2}), kTenPercent);
  EXPECT_LT(margin_between_runs({10, 10.1, 15, 10.2, 10}), kTenPercent);
  EXPECT_GT(margin_between_runs({10, 15, 10, 15, 10, 15, 10, 15, 10}), kTenPercent);
}

TEST(Sharpness, ASettledTimingRarelyDiffersByMoreFromAnotherRuns) {
  std::mt19937 random(1);
  const auto run = [&](double noise) {
    std::lognormal_distribution<double> process(0, noise);
    Series values;
    while (values.values.size() < 9 && margin_between_runs(values.values) > kTenPercent) {
      values.add(process(random));
    }
    return values;
  };
  int settled = 0;
  int belied = 0;
  for (int timing = 0; timing < 5000; ++timing) {
    const double noise = std::lognormal_distribution<double>(std::log(0.025), 0.8)(random);
    const Series first = run(noise);
    if (margin_between_runs(first.values) > kTenPercent) continue;
    ++settled;
    belied += std::abs(std::log(run(noise).median() / first.median())) > kTenPercent ? 1 : 0;
  }
  EXPECT_GT(settled, 4000);
  EXPECT_LT(belied, settled / 20);
}

TEST(Sharpness, DisturbedRowsAreNoEvidence) {
  const Timing time{"us", ""};
  std::vector<Row> rows(3, {.name = "family/x:1", .cells = {{"us", "5"}}});
  Sharpness sharpness;
  sharpness.add({.results = {&time}}, rows);
  EXPECT_TRUE(sharpness.suffices());
  rows[0].cells[kDisturbed.name] = "power-cap";
  sharpness.add({.results = {&time}}, rows);
  EXPECT_EQ(sharpness.uncertain, std::set<std::string>{"family/x:1"});
}

}  // namespace
}  // namespace stallmap
