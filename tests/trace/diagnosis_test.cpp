#include <gtest/gtest.h>

#include <random>

#include "made_up.hpp"

namespace stallmap::trace {
namespace {

using enum Memory;
constexpr double kMicrosecond = 1000;

class Diagnose : public testing::Test, protected MadeUp {
 protected:
  StallSite only_stall() {
    const Findings found = findings();
    EXPECT_EQ(found.stalls.size(), 1U);
    return found.stalls.empty() ? StallSite{} : found.stalls.front();
  }
  static std::string awaited(const StallSite& site) {
    return site.awaited.amounts.empty() ? "" : site.awaited.ranked().front().first;
  }
};

TEST_F(Diagnose, SplitsACopyIntoWaitTransferAndStaging) {
  kernel("solve", kLegacy, 0, 42'000);
  call("cudaMemcpy", 10, 42'250);
  copies(kDevice, kPageable, 1 << 20, kLegacy, 42'000, 42'200);
  const StallSite site = only_stall();
  EXPECT_EQ(site.cause, &kSynchronousCopy);
  EXPECT_EQ(site.waiting, 41'990 * kMicrosecond);
  EXPECT_EQ(site.transfer, 200 * kMicrosecond);
  EXPECT_EQ(site.staging, 50 * kMicrosecond);
  EXPECT_EQ(site.bytes, 1U << 20);
  EXPECT_EQ(awaited(site), "solve");
}

TEST_F(Diagnose, NamesWhatTookMostOfTheWaitAndOnlyInTheCallsStream) {
  kernel("elsewhere", kSecond, 0, 9'990);
  kernel("long", kFirst, 10, 9'000);
  kernel("last", kFirst, 20, 10'000, 9'000);
  call("cudaStreamSynchronize", 30, 10'005, kFirst);
  const StallSite site = only_stall();
  EXPECT_EQ(site.cause, &kExplicitSynchronization);
  EXPECT_EQ(site.evidence, Evidence::kRecorded);
  EXPECT_EQ(awaited(site), "long");
}

TEST_F(Diagnose, AnEventWaitsOnlyForWhatPrecededItsRecord) {
  kernel("before", kFirst, 0, 4'000);
  call("cudaEventRecord", 10, 12, kFirst).subject = 5;
  kernel("after", kFirst, 20, 9'000, 4'000);
  call("cudaEventSynchronize", 30, 9'001).subject = 5;
  EXPECT_EQ(only_stall().waiting, 3'970 * kMicrosecond);
}

TEST_F(Diagnose, FollowsAnEventToAnotherStream) {
  kernel("producer", kSecond, 0, 8'000);
  call("cudaStreamWaitEvent", 10, 12);
  kernel("consumer", kFirst, 20, 8'020, 8'005);
  call("cudaStreamSynchronize", 30, 8'025, kFirst);
  const StallSite site = only_stall();
  EXPECT_EQ(site.cause, &kExplicitSynchronization);
  EXPECT_EQ(awaited(site), "producer");
}

TEST_F(Diagnose, BlamesTheLegacyStreamForWaitingOnABlockingOne) {
  kernel("unrelated", kBlocking, 0, 5'000);
  call("cudaMemcpy", 10, 5'020);
  copies(kDevice, kPinned, 4, kLegacy, 5'005, 5'008);
  const StallSite site = only_stall();
  EXPECT_EQ(site.cause, &kLegacyStream);
  EXPECT_EQ(site.evidence, Evidence::kInferred);
}

TEST_F(Diagnose, DoesNotBlameUploadsThatReturnedBeforeTheirStreamWasFree) {
  for (Nanoseconds time = 0; time < 100'000; time += 100) {
    kernel("step", kFirst, time, time + 90);
    call("cudaMemcpyAsync", time + 10, time + 40);
    copies(kPageable, kDevice, 4096, kFirst, time + 91, time + 93);
  }
  const Findings found = findings();
  EXPECT_TRUE(found.stalls.empty());
  ASSERT_EQ(found.transfers.size(), 1U);
  EXPECT_EQ(found.transfers[0].count, 1000U);
}

TEST_F(Diagnose, AnInterruptedThreadDoesNotMakeASmallUploadAStall) {
  for (Nanoseconds time = 0; time < 100'000; time += 1000) {
    for (Nanoseconds step = 0; step < 10; ++step) {
      kernel("short", kFirst, time + 5 * step, time + 100 + 40 * step, time + 65 + 40 * step);
    }
    call("cudaMemcpyAsync", time + 60, time + 500);
    // Alternately still queued when the call returns, and long done.
    const Nanoseconds runs = time + (time % 2000 == 0 ? 510 : 470);
    copies(kPageable, kDevice, 4096, kFirst, runs, runs + 2);
  }
  EXPECT_TRUE(findings().stalls.empty());
}

TEST_F(Diagnose, BlamesASmallUploadThatFoundNoStagingSpace) {
  kernel("long", kFirst, 0, 20'000);
  call("cudaMemcpyAsync", 100, 20'030);
  copies(kPageable, kDevice, 4096, kFirst, 20'500, 20'502);
  EXPECT_EQ(only_stall().cause, &kPageableCopy);
}

TEST_F(Diagnose, BlamesAPageableUploadThatLastedAsLongAsItsTransfer) {
  call("cudaMemcpyAsync", 0, 10'000);
  copies(kPageable, kDevice, 64 << 20, kFirst, 150, 10'030);
  const StallSite site = only_stall();
  EXPECT_EQ(site.cause, &kPageableCopy);
  EXPECT_EQ(site.waiting, 0);
}

TEST_F(Diagnose, ASlowPinnedCopyWithNoEvidenceIsUnexplained) {
  kernel("coincidence", kFirst, 0, 3'000);
  call("cudaMemcpyAsync", 10, 5'000);
  copies(kPinned, kDevice, 4096, kFirst, 5'002, 5'004);
  const StallSite site = only_stall();
  EXPECT_EQ(site.cause, &kUnexplained);
  EXPECT_EQ(site.evidence, Evidence::kNone);
  EXPECT_EQ(awaited(site), "");
}

TEST_F(Diagnose, AReleaseWaitedOnlyIfTheDeviceDrained) {
  kernel("short", kFirst, 0, 2'000);
  kernel("still running", kSecond, 10, 9'000);
  call("cudaFree", 20, 3'000);
  const StallSite site = only_stall();
  EXPECT_EQ(site.cause, &kMemoryRelease);
  EXPECT_EQ(site.waiting, 0);
}

TEST_F(Diagnose, InfersAFullQueueFromItsBacklog) {
  kernel("long", kFirst, 0, 50'000);
  for (Nanoseconds launch = 1; launch <= 1000; ++launch) {
    kernel("short", kFirst, 5 * launch, 50'000 + 2 * launch, 49'999 + 2 * launch);
  }
  call("cudaLaunchKernel", 5'010, 50'010);
  runs("short", kFirst, 52'002, 52'003);
  const StallSite site = only_stall();
  EXPECT_EQ(site.cause, &kFullQueue);
  EXPECT_EQ(site.evidence, Evidence::kInferred);
  EXPECT_EQ(awaited(site), "long");
}

TEST(DiagnoseSmallQueues, AQueueOfAnyCapacityCanBeFull) {
  for (const Nanoseconds capacity : {2, 30, 63}) {
    MadeUp made_up;
    made_up.kernel("long", kFirst, 0, 50'000);
    for (Nanoseconds launch = 1; launch <= capacity; ++launch) {
      made_up.kernel("short", kFirst, 5 * launch, 50'020 + 2 * launch, 50'019 + 2 * launch);
    }
    made_up.call("cudaLaunchKernel", 1'000, 50'010);
    made_up.runs("short", kFirst, 52'002, 52'003);
    EXPECT_EQ(made_up.findings().stalls.at(0).cause, &kFullQueue) << capacity;
  }
}

TEST_F(Diagnose, NestedLoadingRecordsCountOnce) {
  call("cudaLaunchKernel", 0, 10'000);
  overhead(OverheadKind::kLazyLoading, 0, 3'000);
  overhead(OverheadKind::kLazyLoading, 100, 2'900);
  EXPECT_EQ(only_stall().evidence, Evidence::kInferred);
}

TEST_F(Diagnose, AKernelThatCouldNotStartUntilLoadedIsLazyLoading) {
  kernel("unrelated", kFirst, 0, 20'000);
  call("cuLaunchKernel", 100, 170);
  overhead(OverheadKind::kLazyLoading, 103, 155);
  runs("new", kSecond, 20'010, 20'011);
  call("cudaStreamSynchronize", 200, 20'020, kSecond);
  const StallSite site = only_stall();
  EXPECT_EQ(site.cause, &kLazyLoading);
  EXPECT_EQ(awaited(site), "unrelated");
}

TEST_F(Diagnose, AHostToHostCopysWaitIsNotTransfer) {
  kernel("long", kFirst, 0, 20'000);
  call("cudaMemcpyAsync", 100, 20'030);
  copies(kPinned, kPinned, 4096, kFirst, 110, 20'025);
  EXPECT_EQ(only_stall().waiting, 19'900 * kMicrosecond);
}

TEST_F(Diagnose, DeviceCopiesThatHappenToFinishInTheirCallAreNotBlamed) {
  for (Nanoseconds time = 0; time < 100'000; time += 100) {
    call("cudaMemcpy", time, time + 15);
    copies(kDevice, kDevice, 64, kLegacy, time + 10, time + 12);
  }
  EXPECT_TRUE(findings().stalls.empty());
}

TEST_F(Diagnose, BlamesTheThreadThatCameFirstAndLeftAtTheSameMoment) {
  kernel("long", kFirst, 0, 20'000);
  call("cudaFree", 10, 20'030).thread = 2;
  call("cudaMalloc", 1'000, 20'050).thread = 3;
  call("cudaLaunchKernel", 2'000, 20'060);
  const Findings found = findings();
  ASSERT_EQ(found.stalls.size(), 3U);
  EXPECT_EQ(found.stalls[0].cause, &kMemoryRelease);
  for (const StallSite& victim : std::span(found.stalls).subspan(1)) {
    EXPECT_EQ(victim.cause, &kOtherThread);
    EXPECT_TRUE(victim.holders.ranked().at(0).first.starts_with("cudaFree"));
  }
}

TEST_F(Diagnose, ASynchronizingThreadHoldsNobody) {
  kernel("long", kFirst, 0, 20'000);
  call("cudaStreamSynchronize", 10, 20'010, kFirst).thread = 2;
  call("cudaLaunchKernel", 2'000, 20'020);
  EXPECT_EQ(findings().stalls.at(1).cause, &kImplicitSynchronization);
}

TEST_F(Diagnose, SetUpAndTheTracersOwnTimeAreNotBlamed) {
  call("cudaFree", 0, 300'000).created_context = 1;
  call("cudaMallocHost", 300'000, 350'000);
  call("cudaLaunchKernel", 350'000, 355'000);
  overhead(OverheadKind::kTracer, 350'005, 354'990);
  const Findings found = findings();
  EXPECT_TRUE(found.stalls.empty());
  EXPECT_EQ(found.set_up.amounts.at("cudaMallocHost"), 50'000 * kMicrosecond);
}

TEST_F(Diagnose, AllocatingInALoopIsListed) {
  for (Nanoseconds time = 0; time < 20'000; time += 1000) call("cudaMalloc", time, time + 200);
  EXPECT_EQ(only_stall().durations.values.size(), 20U);
}

TEST_F(Diagnose, ALightTraceTimesTheWaitWithoutNamingIt) {
  process.light = true;
  call("cudaMemcpyAsync", 0, 5);
  copies(kPinned, kDevice, 4, kLegacy, 8'000, 8'005);
  call("cudaMemcpy", 10, 8'030);
  copies(kDevice, kPinned, 4, kLegacy, 8'010, 8'015);
  const StallSite site = only_stall();
  EXPECT_EQ(site.waiting, 8'000 * kMicrosecond);
  EXPECT_EQ(awaited(site), "");
}

TEST_F(Diagnose, ACallThatNeverReturnedLastedToTheEnd) {
  process.finished = false;
  process.dropped = 3;
  process.ended = at(7'000);
  call("cudaDeviceSynchronize", 0, 0).end = 0;
  const Findings found = findings();
  EXPECT_TRUE(found.partial);
  EXPECT_EQ(found.dropped, 3U);
  EXPECT_TRUE(found.stalls.at(0).never_returned);
  EXPECT_EQ(found.stalls.at(0).lost, 7'000 * kMicrosecond);
}

TEST(DiagnoseAnything, PartsAreNeverNegativeAndFitInTheCall) {
  const std::array names{"cudaMemcpy", "cudaMemcpyAsync",       "cudaLaunchKernel",
                         "cudaFree",   "cudaStreamSynchronize", "cudaDeviceSynchronize"};
  const std::array streams{kLegacy, kBlocking, kFirst, kSecond};
  std::mt19937 random(5);
  const auto below = [&](std::size_t limit) { return static_cast<int>(random() % limit); };
  std::size_t checked = 0;
  for (int trial = 0; trial < 300; ++trial) {
    MadeUp made_up;
    made_up.process.light = trial % 5 == 0;
    for (int start = 0; start < 20'000; start += below(1000)) {
      const std::uint32_t stream = streams.at(below(4));
      made_up.call(names.at(below(6)), start, start + below(5000), stream).thread = below(3);
      const int from = start + below(3000);
      made_up.copies(static_cast<Memory>(below(6)), static_cast<Memory>(below(6)), below(1 << 20),
                     stream, from, from + below(3000));
      if (below(4) == 0) made_up.overhead(static_cast<OverheadKind>(below(3)), start, from);
    }
    made_up.findings();
    for (const Stall& stall : made_up.stalls) {
      ASSERT_GE(std::min({stall.holdup.waiting, stall.staging, stall.transfer, stall.rest()}), 0);
      ASSERT_LE(stall.lost, stall.call->end - stall.call->start);
      ++checked;
    }
  }
  EXPECT_GT(checked, 1000U);
}

}  // namespace
}  // namespace stallmap::trace
