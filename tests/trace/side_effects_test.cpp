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
  EXPECT_EQ(site.cause, &kHostFunction);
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
    EXPECT_EQ(findings.stalls.at(0).cause, &kExplicitSynchronization);
  }
}

TEST(Pool, KeepingItGainsTheTrimmingAndTheRefillingButNotTheWait) {
  for (const Nanoseconds work : {100, 5'000}) {
    const ToyStep step = [=](ToyProgram& program) { program.use_pool(work); };
    const Findings findings = loop(step).traced();
    const auto site = std::ranges::find(findings.stalls, &kPoolTrimming, &StallSite::cause);
    ASSERT_NE(site, findings.stalls.end());
    const double real = real_gain(step, {1});
    EXPECT_NEAR(site->gain_alone.value(), real, real / 10) << work;
  }
}

TEST(Pool, ASlowSynchronizationAfterNoReleaseIsNoTrimming) {
  MadeUp trace;
  trace.kernel("solve", kFirst, 0, 100);
  trace.call("cudaStreamSynchronize", 10, 3'000, kFirst);
  EXPECT_EQ(trace.findings().stalls.at(0).cause, &kExplicitSynchronization);
}

TEST(Graph, AFirstLaunchIsBlamedOnlyIfLaterOnesAreQuicker) {
  for (const Nanoseconds later : {20, 1'900}) {
    MadeUp trace;
    trace.call("cudaGraphInstantiate", 0, 10);
    for (Nanoseconds start = 100; start < 20'000; start += 5'000) {
      trace.call("cudaGraphLaunch", start, start + (start == 100 ? 2'000 : later)).subject = 9;
    }
    const Findings findings = trace.findings();
    EXPECT_EQ(std::ranges::count(findings.stalls, &kFirstGraphLaunch, &StallSite::cause),
              later == 20 ? 1 : 0);
  }
}

/// Launches of a graph of 2,000 nodes that take these times, each followed by a wait for it. A new
/// graph is made after so many.
Findings launches_of_a_large_graph(const std::vector<Nanoseconds>& lengths,
                                   std::size_t launches_of_each) {
  MadeUp trace;
  Nanoseconds time = 0;
  for (std::size_t launch = 0; launch < lengths.size(); ++launch) {
    if (launch % launches_of_each == 0) trace.call("cudaGraphInstantiate", time - 2, time - 1);
    const Nanoseconds end = time + lengths[launch];
    trace.call("cudaGraphLaunch", time, end).subject = 9;
    time = end - 50;
    for (int node = 0; node < 2'000; ++node, ++time) trace.runs("step", kFirst, time, time + 1);
    trace.call("cudaStreamSynchronize", end, time + 2, kFirst);
    time += 5;
  }
  return trace.findings();
}

std::ptrdiff_t sites_of(const Cause* cause, const Findings& findings) {
  return std::ranges::count(findings.stalls, cause, &StallSite::cause);
}

TEST(Graph, TheCostOfRecordingItsNodesIsNeitherBlamedNorHidesAFirstLaunch) {
  for (const Nanoseconds recording : {600, 1'300, 2'600, 5'000}) {
    SCOPED_TRACE(recording);
    std::vector<Nanoseconds> lengths(10, recording);
    lengths.front() += 1'500;
    const Findings findings = launches_of_a_large_graph(lengths, 10);
    EXPECT_EQ(sites_of(&kUnexplained, findings), 0);
    EXPECT_EQ(sites_of(&kFirstGraphLaunch, findings), 1);
    EXPECT_EQ(findings.outlook.bound, Bound::kGpu);
  }
}

TEST(Graph, TheScatterOfThatCostIsNoFirstLaunch) {
  std::vector<Nanoseconds> lengths(30, 2'600);
  for (std::size_t first = 0; first < lengths.size(); first += 3) lengths[first] += 250;
  EXPECT_EQ(sites_of(&kFirstGraphLaunch, launches_of_a_large_graph(lengths, 3)), 0);
}

TEST(Graph, ALaterLaunchIsBlamedOnlyBeyondWhatItsRecordingCanTake) {
  for (const Nanoseconds slowest : {5'500, 9'000}) {
    std::vector<Nanoseconds> lengths(10, 1'500);
    lengths[4] = lengths[7] = slowest;
    EXPECT_EQ(sites_of(&kUnexplained, launches_of_a_large_graph(lengths, 10)),
              slowest == 9'000 ? 1 : 0);
  }
}

TEST(Graph, OneThatIsMadeForEveryLaunchIsBlamed) {
  const Findings findings = launches_of_a_large_graph(std::vector<Nanoseconds>(10, 4'700), 1);
  EXPECT_EQ(sites_of(&kFirstGraphLaunch, findings), 1);
  EXPECT_EQ(findings.outlook.bound, Bound::kStalls);
}

}  // namespace
}  // namespace stallmap::trace
