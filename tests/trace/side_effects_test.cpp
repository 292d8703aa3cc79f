#include "toy_loop.hpp"

namespace stallmap::trace {
namespace {

TEST(HostFunction, TheSlowOneInAnotherStreamIsNamedAndNothingIsPromised) {
  const Findings findings = expect_findings(
      [](ToyProgram& program) {
        program.queue_host_function(1, 20'000, kFirst);
        program.queue_host_function(2, 1, kSecond);
        program.launch(1, kSecond);
        program.synchronize(3, kSecond);
        program.synchronize(4, kFirst);
      },
      {});
  const StallSite& site = findings.stalls.at(0);
  EXPECT_EQ(site.cause, Cause::kHostFunction);
  EXPECT_EQ(site.awaited.ranked().at(0).first, "a host function from main at toy.py:1");
  EXPECT_TRUE(mentions(summarize(findings, 10), "Waits whose gain cannot be told"));
}

TEST(HostFunction, OneBesideALongKernelOrInAnUnrelatedStreamIsNotBlamed) {
  for (const bool is_unrelated : {false, true}) {
    const Findings findings = loop([&](ToyProgram& program) {
                                program.queue_host_function(1, 10, is_unrelated ? kSecond : kFirst);
                                is_unrelated ? program.host_function(5'000) : program.launch(5'000);
                                program.synchronize(2);
                              }).traced();
    EXPECT_EQ(findings.stalls.at(0).cause, Cause::kExplicitSynchronization);
  }
}

TEST(Pool, KeepingItGainsTheTrimmingAndTheRefillingButNotTheWait) {
  for (const Nanoseconds work : {100, 5'000}) {
    const ToyStep step = [=](ToyProgram& program) { program.use_pool(work); };
    const Findings findings = loop(step).traced();
    const auto site = std::ranges::find(findings.stalls, Cause::kPoolTrimming, &StallSite::cause);
    ASSERT_NE(site, findings.stalls.end());
    const double real = real_gain(step, {1});
    EXPECT_NEAR(site->gain_alone.value(), real, real / 10) << work;
  }
}

TEST(Pool, ASlowSynchronizationAfterNoReleaseIsNoTrimming) {
  MadeUp trace;
  trace.kernel("solve", kFirst, 0, 100);
  trace.call("cudaStreamSynchronize", 10, 3'000, kFirst);
  EXPECT_EQ(trace.findings().stalls.at(0).cause, Cause::kExplicitSynchronization);
}

TEST(Graph, AFirstLaunchIsBlamedOnlyIfLaterOnesAreQuicker) {
  for (const Nanoseconds later : {20, 1'900}) {
    MadeUp trace;
    trace.call("cudaGraphInstantiate", 0, 10);
    for (Nanoseconds start = 100; start < 20'000; start += 5'000) {
      trace.call("cudaGraphLaunch", start, start + (start == 100 ? 2'000 : later)).event = 9;
    }
    const Findings findings = trace.findings();
    EXPECT_EQ(std::ranges::count(findings.stalls, Cause::kFirstGraphLaunch, &StallSite::cause),
              later == 20 ? 1 : 0);
  }
}

TEST(Graph, TheCostOfRecordingItsNodesIsNeitherBlamedNorHidesAFirstLaunch) {
  constexpr int kNodes = 2'000;
  constexpr Nanoseconds kUpload = 1'200;
  for (const Nanoseconds recording : {600, 1'300, 2'600, 5'000}) {
    SCOPED_TRACE(recording);
    MadeUp trace;
    Nanoseconds time = 0;
    for (int launch = 0; launch < 10; ++launch) {
      const Nanoseconds end = time + recording + (launch == 0 ? kUpload : 0);
      trace.call("cudaGraphLaunch", time, end).event = 9;
      time = end - 50;
      for (int node = 0; node < kNodes; ++node, ++time) trace.runs("step", kFirst, time, time + 1);
      trace.call("cudaStreamSynchronize", end, time + 2, kFirst);
      time += 5;
    }
    const Findings findings = trace.findings();
    EXPECT_EQ(std::ranges::count(findings.stalls, Cause::kUnexplained, &StallSite::cause), 0);
    EXPECT_EQ(std::ranges::count(findings.stalls, Cause::kFirstGraphLaunch, &StallSite::cause), 1);
    EXPECT_EQ(findings.outlook.bound, Bound::kGpu);
  }
}

}  // namespace
}  // namespace stallmap::trace
