#include <gtest/gtest.h>

#include <random>

#include "toy_loop.hpp"

namespace stallmap::trace {
namespace {

TEST(Gain, AShortCostlyWaitOutranksALongHarmlessOne) {
  const Findings findings = expect_findings(
      [](ToyProgram& program) {
        program.launch(20'000);
        program.synchronize(1);
        program.launch(3'000);
        program.synchronize(2);
        program.host(2'500);
      },
      {{2}});
  EXPECT_EQ(findings.stalls.at(0).place.site.line, 1U);
  EXPECT_TRUE(mentions(summarize(findings, 10), "Harmless waits"));
}

TEST(Gain, WaitsThatHideEachOtherMakeOneFinding) {
  const Findings findings = expect_findings(
      [](ToyProgram& program) {
        program.launch(5'000);
        program.synchronize(1);
        program.synchronize(2);
        program.drain(3);
        program.host(4'000);
      },
      {{1, 2, 3}});
  EXPECT_EQ(findings.outlook.bound, Bound::kStalls);
  EXPECT_NEAR(findings.outlook.busy / findings.outlook.time, 5.0 / 9, 0.01);
  for (const StallSite& site : findings.stalls) EXPECT_LT(site.gain_alone.value(), 1e6);
}

TEST(Gain, IndependentWaitsAreRankedApart) {
  expect_findings(
      [](ToyProgram& program) {
        for (const int line : {1, 2}) {
          program.launch(5'000);
          program.drain(line, "cudaFree");
          program.host(line * 1'000);
        }
      },
      {{2}, {1}});
}

TEST(Gain, WaitsTooShortToBeStallsCountWhereTheyIdleTheGpu) {
  const Findings findings = expect_findings(
      [](ToyProgram& program) {
        for (int count = 0; count < 20; ++count) {
          program.launch(12);
          program.host(11);
          program.synchronize(1);
        }
      },
      {{1}});
  EXPECT_GT(findings.stalls.at(0).short_waits, 900U);
  EXPECT_EQ(findings.stalls.at(0).calls, 1000U);
}

TEST(Gain, StreamsOverlapOnceTheWaitBetweenThemIsCured) {
  expect_findings(
      [](ToyProgram& program) {
        program.launch(4'000, kFirst);
        program.synchronize(1, kFirst);
        program.launch(3'000, kSecond);
        program.synchronize(2, kSecond);
      },
      {{1}, {2}});
}

TEST(Gain, StreamsThatEventsOrderStayInOrder) {
  expect_findings(
      [](ToyProgram& program) {
        program.launch(4'000, kFirst);
        program.order(kSecond, kFirst);
        program.launch(3'000, kSecond);
        program.order(kFirst, kSecond);
        program.launch(1'000, kFirst);
        program.drain(1);
      },
      {});
}

TEST(Gain, AnEventThatNeverDelayedItsStreamStillOrdersItOnceCured) {
  const Findings findings = expect_findings(
      [](ToyProgram& program) {
        for (const auto& [from, to] : {std::pair{kFirst, kSecond}, {kSecond, kFirst}}) {
          program.launch(2'000, from);
          program.synchronize(1, from);
          program.host(500);
          program.order_by_event(to, from);
        }
      },
      {{1}});
  EXPECT_NEAR(findings.gains.at(0).gain, 50e6, 5e6);
}

TEST(Gain, APollingLoopIsAWait) {
  const Findings findings = expect_findings(
      [](ToyProgram& program) {
        program.launch(3'000);
        program.poll(1);
        program.host(2'000);
      },
      {{1}});
  EXPECT_EQ(findings.stalls.at(0).cause, &kPolling);
  EXPECT_TRUE(mentions(summarize(findings, 10), "docs/calls.md#cudastreamquery\n"));
}

TEST(Gain, AValueThatIsNotAwaitedIsNotFetchedAndAnInnerLoopCanBeBatched) {
  const auto step = [](int rounds) {
    return [rounds](ToyProgram& program) {
      program.launch(5'000);
      program.drain(2);
      for (int round = 0; round < rounds; ++round) {
        program.host(200);
        program.launch(1);
        program.read(1);
      }
    };
  };
  const Findings findings = loop(step(100)).traced();
  const auto read =
      std::ranges::find(findings.stalls, 1U, [](auto& site) { return site.place.site.line; });
  ASSERT_NE(read, findings.stalls.end());
  // The toy has no tracer, yet 1 us of each of a read's two calls is taken for the tracer's.
  const double real = real_gain(step(100), {1}) - 50 * 100 * 2'000;
  EXPECT_NEAR(read->gain_alone.value(), real, real / 50);
  const double batched = loop(step(100)).run_time() - loop(step(1), {1}).run_time();
  EXPECT_NEAR(read->gain_batched.value(), batched, batched / 10);
}

TEST(Gain, AMainLoopIsNotOfferedForBatching) {
  const Findings findings = loop([](ToyProgram& program) {
                              program.launch(100);
                              program.read(1);
                              program.host(100);
                            }).traced();
  ASSERT_EQ(findings.gains.size(), 1U);
  for (const StallSite& site : findings.stalls) EXPECT_FALSE(site.gain_batched);
}

TEST(Gain, AWaitThatOnlyAFasterHostWouldFeelIsNamedButNotRanked) {
  const Findings findings = expect_findings(
      [](ToyProgram& program) {
        program.launch(3'000);
        program.host(3'100);
        program.synchronize(1);
        program.host(1'000);
      },
      {});
  EXPECT_TRUE(findings.stalls.at(0).is_latent);
  EXPECT_TRUE(mentions(summarize(findings, 10), "They are in main at toy.py:1"));
}

TEST(Gain, AThreadThatTakesTurnsPassesItsGainOn) {
  expect_findings(
      [](ToyProgram& program) {
        program.launch(5'000);
        program.on_thread(2);
        program.follow(1);
        program.synchronize(1);
        program.host(3'000);
        program.launch(1'000);
        program.on_thread(1);
        program.follow(2);
      },
      {{1}});
}

TEST(Gain, OnlyTheSlowerOfTwoIndependentThreadsIsWorthCuring) {
  const auto run = [](const Lines& cured) {
    ToyProgram program(cured);
    for (const auto& [thread, stream, host] : {std::tuple{1, kFirst, 4'100}, {2, kSecond, 1'300}}) {
      program.on_thread(thread);
      for (int count = 0; count < 50; ++count) {
        program.launch(5'000, stream);
        program.synchronize(thread, stream);
        program.host(host);
      }
      program.synchronize(kLastLine, stream);
    }
    return program;
  };
  const Findings findings = run({}).traced();
  ASSERT_EQ(findings.gains.size(), 1U);
  const Lines lines = lines_of(findings.gains[0], findings);
  EXPECT_TRUE(lines.contains(1));
  EXPECT_NEAR(findings.gains[0].gain, run({}).run_time() - run(lines).run_time(), 5e6);
  for (const StallSite& site : findings.stalls) {
    if (site.place.site.line == 2) {
      EXPECT_EQ(site.gain_alone, 0);
    }
  }
}

TEST(Gain, AnyCallThatReturnsAsTheGpuDrainsHasWaited) {
  const Findings findings = expect_findings(
      [](ToyProgram& program) {
        program.launch(5'000);
        program.drain(1, "cuModuleUnload");
        program.host(2'000);
      },
      {{1}});
  EXPECT_EQ(findings.stalls.at(0).cause, &kImplicitSynchronization);
}

TEST(Gain, ASlowCallBesideWorkHasNotWaited) {
  MadeUp trace;
  trace.kernel("solve", kFirst, 0, 6'000);
  trace.call("cuGraphUpload", 10, 10'000);
  EXPECT_EQ(trace.findings().stalls.at(0).cause, &kUnexplained);
}

TEST(Gain, AShortKernelThatEndsWithASlowCallExplainsNothing) {
  MadeUp trace;
  trace.kernel("brief", kFirst, 0, 9'990, 9'980);
  trace.call("cuGraphUpload", 10, 10'000);
  EXPECT_EQ(trace.findings().stalls.at(0).cause, &kUnexplained);
}

TEST(Gain, PinningShortensTheTransferToTheTracesOwnPinnedRate) {
  MadeUp trace;
  trace.call("cudaMemcpyAsync", 0, 5);
  trace.copies(Memory::kPinned, Memory::kDevice, 1 << 26, kFirst, 10, 2'010);
  trace.call("cudaMemcpyAsync", 3'000, 13'000);
  trace.copies(Memory::kPageable, Memory::kDevice, 1 << 26, kFirst, 3'010, 13'000);
  EXPECT_NEAR(trace.findings().gains.at(0).gain, 8e6, 1e5);
}

TEST(Gain, TheRecordersStacksAreNoPartOfAGain) {
  const auto gain_with = [](std::size_t frames, Nanoseconds unwinding) {
    ToyProgram program = loop([&](ToyProgram& toy) {
      for (int count = 0; count < 20; ++count) {
        toy.launch(2);
        toy.host(unwinding);
        toy.synchronize(1);
      }
    });
    for (auto& [id, origin] : program.process.origins)
      origin.frames.insert(origin.frames.begin(), frames - 2, RawFrame(origin.frames.front()));
    return program.traced().outlook;
  };
  const Outlook cheap = gain_with(2, 0);
  const Outlook costly = gain_with(60, 15);
  EXPECT_GT(costly.time, 1.4 * cheap.time);
  EXPECT_NEAR(costly.untraced_time, cheap.untraced_time, cheap.untraced_time / 10);
  EXPECT_NEAR(costly.gain, cheap.gain, cheap.untraced_time / 10);
}

TEST(Gain, RandomProgramsGainWhatIsPredictedForEachLine) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    const ToyStep step = [seed](ToyProgram& program) {
      std::mt19937 random(seed);
      for (int line = 1; line <= 5; ++line) {
        const std::uint32_t stream = random() % 2 == 0 ? kFirst : kSecond;
        program.launch(100 + static_cast<int>(random() % 5'000), stream);
        program.host(static_cast<int>(random() % 1'000));
        random() % 3 == 0 ? program.drain(line) : program.synchronize(line, stream);
        program.host(static_cast<int>(random() % 2'000));
      }
    };
    const Findings findings = loop(step).traced();
    const double tolerance = loop(step).run_time() / 100;
    EXPECT_NEAR(findings.outlook.gain, real_gain(step, {1, 2, 3, 4, 5}), tolerance) << seed;
    for (const StallSite& site : findings.stalls) {
      const auto line = static_cast<int>(site.place.site.line);
      if (line == kLastLine) continue;
      EXPECT_NEAR(site.gain_alone.value(), real_gain(step, {line}), tolerance) << seed;
    }
  }
}

}  // namespace
}  // namespace stallmap::trace
