// Why work did not start sooner. Each program runs on the toy GPU as it is, and again cured.
#include <random>

#include "toy_loop.hpp"
#include "toy_streams.hpp"
#include "trace/model/graph.hpp"

namespace stallmap::trace {
namespace {

constexpr std::uint32_t kThird = ToyStreams::kThird;
constexpr std::uint32_t kOtherBlocking = ToyStreams::kOtherBlocking;
using StreamsStep = std::function<void(ToyStreams&, bool is_cured, std::uint32_t step)>;

ToyStreams run(const StreamsStep& one_step, bool is_cured, std::uint32_t hardware_queues = 32) {
  ToyStreams toy(hardware_queues);
  for (std::uint32_t step = 0; step < 40; ++step) one_step(toy, is_cured, step);
  toy.drain(kLastLine);
  return toy;
}

void expect_nothing(ToyStreams toy) {
  const Findings findings = toy.traced();
  EXPECT_TRUE(mentions(summarize(findings, 10), "No cure is worth making"));
}

/// Returns the terminal's text.
std::string expect_cause(ToyStreams faulty, const ToyStreams& cured, const Cause& cause,
                         std::uint64_t line, int other_line) {
  const Findings findings = faulty.traced();
  const std::string text = summarize(findings, 10);
  expect_nothing(cured);
  if (findings.gains.empty()) {
    ADD_FAILURE() << text;
    return text;
  }
  const StallSite& site = findings.stalls.at(findings.gains[0].lines.at(0).at(0));
  EXPECT_EQ(site.cause, &cause) << text;
  EXPECT_EQ(site.place.site.line, line) << text;
  EXPECT_TRUE(site.holders.ranked().at(0).first.ends_with(":" + std::to_string(other_line)))
      << text;
  const double real = faulty.run_time() - cured.run_time();
  EXPECT_NEAR(findings.gains[0].gain, real, real / 10) << text;
  EXPECT_EQ(findings.outlook.bound, Bound::kOverlap) << text;
  EXPECT_TRUE(mentions(text, "\n   only if  "));
  return text;
}

std::string expect_cause(const StreamsStep& step, const Cause& cause, std::uint64_t line,
                         int other_line) {
  return expect_cause(run(step, false), run(step, true), cause, line, other_line);
}

void loader(ToyStreams& toy, bool is_cured, std::uint32_t) {
  toy.launch(1, is_cured ? kFirst : kBlocking, 1'000);
  toy.launch(2, kLegacy, 1'500);
}

TEST(LegacyTie, AKernelTiesABlockingStream) { expect_cause(loader, kLegacyTie, 2, 1); }

TEST(LegacyTie, AMemsetACopyOrAnEventTiesTwoOtherStreams) {
  for (const int what : {0, 1, 2}) {
    expect_cause(
        [&](ToyStreams& toy, bool is_cured, std::uint32_t) {
          for (const std::uint32_t camera : {kBlocking, kOtherBlocking}) {
            const std::uint32_t stream = is_cured ? camera : kLegacy;
            if (what == 0) toy.clear(2, stream);
            toy.launch(1, camera, 1'000);
            if (what == 1) toy.download(2, stream, 10);
            if (what == 2) toy.record(2, stream, 1);
          }
        },
        kLegacyTie, 2, 1);
  }
}

TEST(LegacyTie, GainsNothingBetweenKernelsThatFillTheGpu) {
  expect_nothing(run(
      [](ToyStreams& toy, bool, std::uint32_t) {
        toy.launch(1, kBlocking, 1'000, true);
        toy.launch(2, kLegacy, 1'500, true);
      },
      false));
}

TEST(LegacyTie, AnOlderTraceCannotTellWhetherTheKernelsFit) {
  ToyStreams toy = run(loader, false);
  toy.process.facts &= ~unsigned{kKernelShapeFacts};
  EXPECT_TRUE(mentions(summarize(toy.traced(), 10), "the GPU has room for both"));
}

TEST(CopyEngine, ASmallUploadWaitsBehindABurstWhicheverWasQueuedFirst) {
  for (const bool is_queued_later : {false, true}) {
    expect_cause(
        [&](ToyStreams& toy, bool is_cured, std::uint32_t) {
          const auto load = [&] {
            toy.wait(4, kSecond, 1);
            toy.upload(1, kSecond, 2'000);
          };
          if (!is_cured) toy.record(4, kFirst, 1);
          if (!is_cured && !is_queued_later) load();
          toy.launch(5, kFirst, 100);
          toy.upload(2, kFirst, 10);
          if (is_cured) toy.record(4, kFirst, 1);
          if (is_cured || is_queued_later) load();
          toy.launch(3, kFirst, 3'000);
        },
        kCopyEngine, 2, 1);
  }
}

TEST(HardwareQueue, WorkAtItsHeadHoldsAnotherStream) {
  const StreamsStep step = [](ToyStreams& toy, bool, std::uint32_t) {
    for (int piece = 0; piece < 6; ++piece)
      toy.launch(piece < 3 ? 1 : 2, piece < 3 ? kFirst : kSecond, piece < 3 ? 500 : 400);
  };
  expect_cause(run(step, false, 1), run(step, true), kHardwareQueue, 2, 1);
}

/// Uploads, computes and downloads, with two buffers once cured.
void pipeline(ToyStreams& toy, bool is_cured, std::uint32_t step) {
  if (is_cured) toy.wait(4, kSecond, 10 + step % 2);
  toy.upload(1, is_cured ? kSecond : kFirst, 1'500);
  if (is_cured) toy.record(4, kSecond, 1);
  if (is_cured) toy.wait(4, kFirst, 1);
  toy.launch(2, kFirst, 2'000);
  if (is_cured) toy.record(4, kFirst, 10 + step % 2);
  if (is_cured) toy.wait(4, kThird, 10 + step % 2);
  toy.download(3, is_cured ? kThird : kFirst, 700);
}

TEST(CopyInLine, CopiesCanRunBesideTheKernelsOfOtherSteps) {
  EXPECT_TRUE(mentions(
      expect_cause(pipeline, kCopyInLine, 1, 2),
      "Kernels ran for 48% of it, uploads for 36% and downloads for 17%; kernels hid 0.0% of"));
  const Outlook cured = run(pipeline, true).traced().outlook;
  EXPECT_GT(cured.hidden_copying / cured.copying, 0.95);
}

TEST(CopyInLine, AWaitThatHidesItIsPartOfItsFinding) {
  const std::string text = expect_cause(
      [](ToyStreams& toy, bool is_cured, std::uint32_t step) {
        pipeline(toy, is_cured, step);
        if (!is_cured) toy.drain(5);
      },
      kCopyInLine, 1, 2);
  EXPECT_TRUE(mentions(text, "2 lines together"));
  EXPECT_TRUE(mentions(text, "toy.py:5"));
}

TEST(CopyInLine, ChunksThatKeepTheLinkFullGainNothing) {
  expect_nothing(run(
      [](ToyStreams& toy, bool, std::uint32_t) {
        for (const std::uint32_t stream : {kFirst, kSecond, kThird}) {
          toy.upload(1, stream, 1'000);
          toy.launch(2, stream, 600);
          toy.download(3, stream, 900);
        }
      },
      false));
}

TEST(EventOrder, OneBufferKeepsAnUploadBehindTheLastKernel) {
  expect_cause(
      [](ToyStreams& toy, bool is_cured, std::uint32_t step) {
        const std::uint32_t buffer = 10 + (is_cured ? step % 2 : 0);
        toy.wait(1, kSecond, buffer);
        toy.upload(2, kSecond, 1'000);
        toy.record(3, kSecond, 1);
        toy.wait(4, kFirst, 1);
        toy.launch(5, kFirst, 1'500);
        toy.record(6, kFirst, buffer);
      },
      kEventOrder, 1, 6);
}

TEST(EventOrder, AnEventIsRecordedAfterMoreThanIsNeeded) {
  expect_cause(
      [](ToyStreams& toy, bool is_cured, std::uint32_t) {
        toy.launch(1, kFirst, 500);
        if (is_cured) toy.record(3, kFirst, 1);
        toy.launch(2, kFirst, 2'000);
        if (!is_cured) toy.record(3, kFirst, 1);
        toy.wait(4, kSecond, 1);
        toy.download(5, kSecond, 1'500);
        toy.drain(6);
      },
      kEventOrder, 4, 3);
}

TEST(HostFunctionInLine, ItHoldsTheKernelsBehindIt) {
  expect_cause(
      [](ToyStreams& toy, bool is_cured, std::uint32_t) {
        toy.launch(1, kFirst, 2'000);
        if (is_cured) toy.record(3, kFirst, 1);
        if (is_cured) toy.wait(3, kSecond, 1);
        toy.function(2, is_cured ? kSecond : kFirst, 1'000);
      },
      kHostFunctionInLine, 2, 1);
}

TEST(FullGpu, IsExplainedAndPromisesNothing) {
  const Findings findings = run(
                                [](ToyStreams& toy, bool, std::uint32_t) {
                                  toy.launch(1, kFirst, 2'000, true);
                                  toy.launch(2, kSecond, 500, true);
                                },
                                false)
                                .traced();
  EXPECT_TRUE(findings.gains.empty());
  EXPECT_TRUE(mentions(summarize(findings, 10), "cannot overlap, because kernel1"));
  EXPECT_TRUE(mentions(summarize(findings, 10), "No gain: "));
}

/// Each fault among kernels and copies of random lengths. The cure's gain must be within a quarter
/// or 2% of the run time, and the cured program must have no finding.
TEST(Overlap, RandomProgramsGainWhatIsPredicted) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    std::array<Nanoseconds, 4> time{};
    for (Nanoseconds& one : time) one = 100 + static_cast<Nanoseconds>(random() % 3'000);
    const auto work = [&, pieces = 1 + seed % 3](ToyStreams& toy, int line, std::uint32_t stream) {
      for (unsigned piece = 0; piece < pieces; ++piece)
        toy.launch(line + static_cast<int>(piece), stream, time.at(piece));
    };
    const auto fed = [&](ToyStreams& toy, std::uint32_t buffer) {
      toy.wait(1, kSecond, buffer);
      toy.upload(2, kSecond, time[3]);
      toy.record(3, kSecond, 1);
      toy.wait(4, kFirst, 1);
      work(toy, 10, kFirst);
      toy.record(5, kFirst, buffer);
    };
    const std::array<std::pair<const Cause*, StreamsStep>, 5> faults{
        {{&kLegacyTie,
          [&](ToyStreams& toy, bool is_cured, std::uint32_t) {
            seed % 2 == 0 ? toy.upload(1, is_cured ? kFirst : kBlocking, time[3])
                          : toy.launch(1, is_cured ? kFirst : kBlocking, time[3]);
            work(toy, 10, kLegacy);
          }},
         {&kHardwareQueue,
          [&](ToyStreams& toy, bool, std::uint32_t) {
            for (const std::uint32_t stream : {kFirst, kSecond}) {
              work(toy, 10, stream);
              toy.launch(1, stream, time[3]);
            }
          }},
         {&kCopyInLine,
          [&](ToyStreams& toy, bool is_cured, std::uint32_t step) {
            if (is_cured) return fed(toy, 10 + step % 2);
            toy.upload(2, kFirst, time[3]);
            work(toy, 10, kFirst);
          }},
         {&kEventOrder, [&](ToyStreams& toy, bool is_cured,
                            std::uint32_t step) { fed(toy, 10 + (is_cured ? step % 2 : 0)); }},
         {&kHostFunctionInLine, [&](ToyStreams& toy, bool is_cured, std::uint32_t) {
            work(toy, 10, kFirst);
            if (is_cured) toy.record(3, kFirst, 1);
            if (is_cured) toy.wait(3, kSecond, 1);
            toy.function(2, is_cured ? kSecond : kFirst, time[3]);
          }}}};
    const auto& [cause, step] = faults.at(seed % faults.size());
    ToyStreams faulty = run(step, false, cause == &kHardwareQueue ? 1 : 32);
    ToyStreams cured = run(step, true);
    const double real = faulty.run_time() - cured.run_time();
    const Findings findings = faulty.traced();
    SCOPED_TRACE(testing::Message() << "seed " << seed << "\n" << summarize(findings, 10));
    EXPECT_TRUE(cured.traced().gains.empty()) << summarize(cured.traced(), 10);
    if (findings.gains.empty()) {
      EXPECT_LT(real, 0.07 * faulty.run_time());
      continue;
    }
    EXPECT_EQ(findings.stalls.at(findings.gains[0].lines.at(0).at(0)).cause, cause);
    EXPECT_NEAR(findings.gains[0].gain, real, std::max(real / 4, faulty.run_time() / 50));
  }
}

TEST(AllClear, NeedsEveryCauseToHaveLooked) {
  for (const unsigned fact :
       {kStreamFlagFacts, kEventWaitFacts, kSleepFacts, kKernelShapeFacts, kHardwareQueueFacts}) {
    ToyStreams toy = run(loader, true);
    toy.process.facts &= ~fact;
    const std::string text = summarize(toy.traced(), 10);
    EXPECT_TRUE(mentions(text, "not every cause could be examined"));
    EXPECT_TRUE(mentions(text, "Not examined, since the trace lacks the records: "));
  }
}

TEST(AllClear, NeedsEveryLateStartToHaveItsReason) {
  ToyStreams toy = run(loader, false);
  toy.process.streams[kBlocking].flags = StreamFlags::kNonBlocking;
  EXPECT_TRUE(mentions(summarize(toy.traced(), 10),
                       "work started late for reasons that the trace does not show"));
}

ToyStreams random_program(unsigned seed) {
  const std::array streams{kLegacy, kBlocking, kOtherBlocking, kFirst, kSecond};
  std::mt19937 random(seed);
  ToyStreams toy(1 + seed % 8);
  for (int count = 0; count < 120; ++count) {
    const std::uint32_t stream = streams.at(random() % streams.size());
    const auto time = static_cast<Nanoseconds>(1 + random() % 2'000);
    const auto choice = random() % 20;
    if (choice < 8) toy.launch(1, stream, time, choice == 0);
    if (choice == 8 || choice == 9) toy.upload(2, stream, time);
    if (choice == 10) toy.download(3, stream, time);
    if (choice > 10 && choice < 15) toy.record(4, stream, choice % 3);
    if (choice >= 15 && choice < 18) toy.wait(5, stream, choice % 3);
    if (choice == 18) toy.function(6, stream, time);
    if (choice == 19) toy.drain(7);
  }
  toy.drain(kLastLine);
  return toy;
}

TEST(Model, AnyTimesGiveGainsWithinTheRun) {
  std::size_t gains = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    ToyStreams toy = random_program(seed);
    std::mt19937 random(seed);
    for (unsigned change = 0; change < seed % 20; ++change) {
      const auto shift = static_cast<Nanoseconds>(random() % 4'000'000) - 2'000'000;
      WorkRecord& work = toy.process.work.at(random() % toy.process.work.size());
      work.start += shift;
      work.end += shift;
      CallRecord& call = toy.process.calls.at(random() % toy.process.calls.size());
      call.end += std::abs(shift);
      call.thread = change % 3;
    }
    const Findings findings = toy.traced();
    ASSERT_TRUE(mentions(summarize(findings, 10), "The GPU was busy")) << seed;
    for (const Gain& gain : findings.gains) {
      ASSERT_GT(gain.gain, 0) << seed;
      ASSERT_LE(gain.gain, findings.outlook.untraced_time) << seed;
      ++gains;
    }
  }
  EXPECT_GT(gains, 100U);
}

TEST(Model, ReplayingARandomProgramWithNoEditGivesItsRecordedTimes) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    ToyStreams toy = random_program(seed);
    toy.process.arrange();
    const Period period = find_period(toy.process, {.delay = 0});
    WaitGraph graph = build_graph(toy.process, period);
    Replay replay(graph);
    EXPECT_NEAR(replay.run({}), toy.run_time(), 100) << seed;
    for (const WorkRecord& work : toy.process.work) {
      ASSERT_NEAR(replay.end(graph.node_of(work)), static_cast<double>(work.end - period.start),
                  100)
          << seed;
    }
  }
}

}  // namespace
}  // namespace stallmap::trace
