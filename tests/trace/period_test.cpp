#include <gtest/gtest.h>

#include "shell.hpp"
#include "toy_program.hpp"
#include "trace/output/against.hpp"
#include "trace/output/summary.hpp"

namespace stallmap::trace {
namespace {

/// Line 1 stalls in start-up, and lines 2 and 3 in two loops of 500 ms.
ToyProgram two_loops(const std::set<int>& cured = {}) {
  ToyProgram program(cured);
  program.launch(100'000, kFirst, "prepare");
  program.synchronize(1);
  program.host(50'000);
  for (const int line : {2, 3}) {
    program.range = line == 2 ? "train" : "evaluate";
    for (int step = 0; step < 50; ++step) {
      program.launch(6'000, kFirst, program.range);
      program.synchronize(line);
      program.host(4'000);
    }
  }
  program.range = "";
  program.drain(4);
  return program;
}

std::map<std::uint64_t, Phase> phases_of(const Findings& findings) {
  std::map<std::uint64_t, Phase> phases;
  for (const StallSite& site : findings.stalls) phases[site.place.site.line] = site.phase();
  return phases;
}

using Phases = std::map<std::uint64_t, Phase>;

TEST(Period, StartUpAndShutdownAreSummedApartAndALateFirstUseEndsNoLoop) {
  ToyProgram program = two_loops();
  program.call("cudaFreeHost", 2'000'000, 2'300'000);
  const Findings findings = program.traced();
  EXPECT_EQ(
      phases_of(findings),
      (Phases{
          {0, Phase::kShutdown}, {1, Phase::kStartUp}, {2, Phase::kSteady}, {3, Phase::kSteady}}));
  EXPECT_NEAR(findings.outlook.time, 990e6, 5e6);
  const std::string text = summarize(findings, 10);
  EXPECT_TRUE(mentions(text, "start-up, not ranked: 106 ms at 2 call sites"));
  EXPECT_TRUE(mentions(text, "shutdown, not ranked: 300 ms at 1 call site"));
}

TEST(Period, KernelsThatShareANameButAreLoadedOneByOneAreStartUp) {
  ToyProgram program;
  for (int step = 0; step < 100; ++step) {
    if (step < 20) program.host(50'000);
    program.launch(1'000);
    if (step < 20) program.overhead(OverheadKind::kLazyLoading, 0, 0);
    program.synchronize(1);
  }
  EXPECT_NEAR(program.traced().outlook.time, 81e6, 2e6);
}

TEST(Period, AWindowReplacesTheSteadyState) {
  EXPECT_EQ(phases_of(two_loops().traced({.duration = 0.14})), (Phases{{1, Phase::kSteady}}));
  EXPECT_EQ(phases_of(two_loops().traced({.range = "evaluate"})), (Phases{{3, Phase::kSteady}}));
  const Findings findings = two_loops().traced({.delay = 0.2, .duration = 0.3});
  EXPECT_EQ(phases_of(findings), (Phases{{2, Phase::kSteady}}));
  EXPECT_EQ(findings.outlook.time, 300e6);
  EXPECT_NEAR(findings.gains.at(0).gain, 120e6, 6e6);
}

TEST(Period, AnEmptyWindowIsNoPass) {
  for (const Window& window :
       {Window{.delay = 60}, Window{.duration = 0}, Window{.range = "absent"}}) {
    const std::string text = summarize(two_loops().traced(window), 10);
    EXPECT_TRUE(mentions(text, "no telling"));
    EXPECT_FALSE(mentions(text, "No stall"));
  }
}

TEST(Period, AKilledProcessHasGainsInAWindowThatClosedBeforeItsRecordsEnd) {
  const auto killed = [](const Window& window) {
    ToyProgram program = two_loops();
    program.process.finished = false;
    program.process.work.resize(80);
    return program.traced(window);
  };
  EXPECT_FALSE(killed({}).outlook.is_known());
  EXPECT_EQ(killed({.delay = 0.2, .duration = 0.3}).gains.size(), 1U);
}

TEST(Against, ShowsWhichLineWasCured) {
  const Strings lines =
      split(compare_traces(two_loops().traced(), two_loops({3}).traced(), 1), '\n');
  EXPECT_TRUE(mentions(lines.at(2), "took 991 ms, and now takes 791 ms"));
  EXPECT_TRUE(mentions(lines.at(7), "         -    300 ms         -  main at toy.py:3"));
}

}  // namespace
}  // namespace stallmap::trace
