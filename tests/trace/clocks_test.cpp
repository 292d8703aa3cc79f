#include "trace/model/clocks.hpp"

#include <cmath>
#include <functional>
#include <random>

#include "made_up.hpp"
#include "shell.hpp"

namespace stallmap::trace {
namespace {

/// How late the GPU's clock is, by seconds since the process started.
using Lateness = std::function<double(double)>;

void skew(Process& process, const Lateness& lateness, std::uint32_t device = 0) {
  for (WorkRecord& work : process.work) {
    if (work.device != device) continue;
    for (Nanoseconds* time : {&work.start, &work.end}) {
      *time += std::llround(lateness(static_cast<double>(*time - process.started) / 1e9));
    }
  }
  process.arrange();
}

Findings aligned_findings(Process process) {
  align_clocks(process);
  const Manifest manifest{.ending = Ending{}};
  Analysis analysis(manifest, "");
  analysis.add(process);
  return std::move(analysis).finish();
}

TEST(Clocks, ShiftedRecordingsGiveTheSameFindings) {
  for (const char* name : {"explicit_sync", "synchronous_copy", "pageable_copy", "memory_release",
                           "legacy_stream", "driver_api", "full_queue", "pytorch_loop"}) {
    const Process recorded =
        read_process(record_files(RELEASED_FOLDER + std::string("/") + name).at(0));
    const StallSite expected = aligned_findings(recorded).stalls.at(0);
    for (const double shift : {20e3, 50e3, 300e3, 5e6, 2e9, -20e3, -300e3, -2e9}) {
      SCOPED_TRACE(testing::Message() << name << " shifted by " << shift);
      Process process = recorded;
      skew(process, [&](double) { return shift; });
      const Findings findings = aligned_findings(process);
      const StallSite& site = findings.stalls.at(0);
      EXPECT_FALSE(findings.partial);
      EXPECT_EQ(site.cause, expected.cause);
      EXPECT_NEAR(site.waiting, expected.waiting, expected.lost / 100);
      EXPECT_NEAR(site.transfer, expected.transfer, expected.lost / 100);
    }
  }
}

TEST(Clocks, TimesThatBreakNoRuleStay) {
  for (const auto& folder : std::filesystem::directory_iterator(RELEASED_FOLDER)) {
    Process process = read_process(record_files(folder).at(0));
    align_clocks(process);
    EXPECT_EQ(process.clock_correction, 0) << folder;
  }
}

/// Ten minutes of kernels, each waited for, on two devices in turn.
Process ten_minutes() {
  MadeUp made_up;
  std::mt19937 random(3);
  const auto between = [&](int least, int most) {
    return least + static_cast<int>(random() % (most - least));
  };
  std::uint32_t device = 0;
  for (Nanoseconds time = 0; time < 600'000'000; time += between(10'000, 400'000)) {
    const Nanoseconds end = time + between(2'000, 8'000);
    device = 1 - device;
    made_up.kernel("step", kFirst + device, time, end, time + between(5, 40));
    made_up.process.work.back().device = device;
    made_up.call("cudaStreamSynchronize", time + 50, end + between(3, 15), kFirst + device);
  }
  made_up.process.arrange();
  return made_up.process;
}

TEST(Clocks, FollowsDriftWanderAndStepsOverMinutesForEachDevice) {
  const Process recorded = ten_minutes();
  const double expected = aligned_findings(recorded).stalls.at(0).waiting;
  const std::array<Lateness, 5> errors{
      [](double seconds) { return 2e3 * seconds; },
      [](double seconds) { return 1e6 - 400e3 * seconds; },
      [](double seconds) { return 200e3 * std::sin(seconds / 20); },
      [](double seconds) { return seconds < 217.3 ? 0 : 3e6; },
      [](double seconds) { return 5e3 * std::fmod(seconds, 10); }};
  for (std::size_t error = 0; error < errors.size(); ++error) {
    Process process = recorded;
    skew(process, errors.at(error), 1);
    const Findings findings = aligned_findings(process);
    EXPECT_NEAR(findings.stalls.at(0).waiting, expected, expected / 200) << error;
    EXPECT_TRUE(mentions(join(findings.notes, "\n"), "corrected")) << error;
  }
}

TEST(Clocks, TimesThatNoCorrectionFitsMakeTheTracePartial) {
  MadeUp made_up;
  made_up.kernel("longer than its launch and wait together", kFirst, 0, 900);
  made_up.call("cudaStreamSynchronize", 10, 500, kFirst);
  const Findings findings = aligned_findings(made_up.process);
  EXPECT_TRUE(findings.partial);
  EXPECT_TRUE(mentions(join(findings.notes, "\n"), "contradict"));
}

TEST(Clocks, WorkThatASynchronizationNeedNotWaitForProvesNothing) {
  MadeUp made_up;
  made_up.call("cudaLaunchKernel", 0, 500).thread = 2;  // not yet queued when the wait began
  made_up.runs("racing", kFirst, 600, 9'000);
  made_up.call("cudaStreamSynchronize", 10, 20, kFirst);
  made_up.kernel("on another device", kSecond, 1'000, 9'500);
  made_up.process.work.back().context = 2;
  made_up.call("cudaDeviceSynchronize", 2'000, 9'010);
  made_up.process.arrange();
  align_clocks(made_up.process);
  EXPECT_EQ(made_up.process.clock_correction + made_up.process.clock_conflict, 0);
}

}  // namespace
}  // namespace stallmap::trace
