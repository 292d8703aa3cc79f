// Windows as the recorder keeps them, and as the analysis reads them.
#include <chrono>
#include <thread>

#include "toy_loop.hpp"
#include "trace/launch/window_watch.hpp"
#include "trace/recorder/live_window.hpp"
#include "trace/recorder/poll_loop.hpp"

namespace stallmap::trace {
namespace {

using namespace std::chrono_literals;

class Live : public testing::Test {
 protected:
  void TearDown() override { ask_for({}); }

  static void ask_for(const Window& window) {
    for (const auto& [name, value] : window_variables(window))
      setenv(name.c_str(), value.c_str(), 1);
  }
  LiveWindow& begin(const Window& wanted) {
    ask_for(wanted);
    live = std::make_unique<LiveWindow>(file, [this] { ++starts; });
    live->begin();
    return *live;
  }
  WindowRecord stored() { return read_process(record_files(folder.path()).at(0)).window; }

  TemporaryFolder folder;
  RecordFile file{folder.path(), false};
  std::unique_ptr<LiveWindow> live;
  int starts = 0;
};

TEST_F(Live, WithoutAWindowRecordingStartsAtOnceAndNeverEnds) {
  LiveWindow& window = begin({});
  EXPECT_FALSE(window.advance());
  EXPECT_TRUE(window.is_open());
  EXPECT_EQ(starts, 1);
  EXPECT_EQ(stored().state, WindowState::kNone);
}

TEST_F(Live, NothingIsRecordedBeforeTheDelay) {
  EXPECT_FALSE(begin({.delay = 1000}).advance());
  EXPECT_EQ(starts, 0);
  EXPECT_EQ(stored().state, WindowState::kWaiting);
}

TEST_F(Live, ItClosesAfterTheDurationAndIsDoneOnlyOnceTheGpuHasHadTime) {
  const Nanoseconds before = now();
  LiveWindow& window = begin({.delay = 0.02, .duration = 0.03});
  while (!window.advance()) std::this_thread::sleep_for(5ms);
  EXPECT_FALSE(window.is_open());
  EXPECT_EQ(starts, 1);
  EXPECT_GE(stored().start - before, 20'000'000);
  EXPECT_GE(stored().end - stored().start, 30'000'000);
  EXPECT_GE(now() - stored().end, 1'000'000'000);
}

TEST_F(Live, TheFirstPairOfProfilerCallsCounts) {
  LiveWindow& window = begin({.profiler_api = true});
  window.on_profiler_stop();
  EXPECT_EQ(stored().state, WindowState::kWaiting);
  window.on_cue();
  EXPECT_TRUE(window.is_open());
  window.on_profiler_stop();
  const Nanoseconds end = stored().end;
  window.on_cue();
  window.on_profiler_stop();
  EXPECT_FALSE(window.is_open());
  EXPECT_EQ(stored().end, end);
  EXPECT_EQ(starts, 1);
}

TEST_F(Live, ARangeEndsWhereItWasLastLeft) {
  LiveWindow& window = begin({.range = "step"});
  window.on_cue();
  window.on_range_left();
  EXPECT_GE(stored().end, stored().start);
  window.on_cue();
  EXPECT_EQ(stored().end, 0);
  EXPECT_TRUE(window.is_open());
}

TEST_F(Live, AReportThatHasBegunIsFinishedThoughTheProgramEnds) {
  LiveWindow& window = begin({.profiler_api = true});
  window.on_cue();
  window.on_profiler_stop();
  file.mark_finished();
  const HeldSignals signals;
  WindowWatch watch(signals, folder.path(), [&] {
    std::filesystem::create_directory(folder.path() / "begun");
    std::this_thread::sleep_for(200ms);
    std::filesystem::create_directory(folder.path() / "whole");
  });
  for (int look = 0; look < 10'000 && !exists(folder.path() / "begun"); ++look) {
    std::this_thread::sleep_for(1ms);
  }
  EXPECT_TRUE(watch.stop());
  EXPECT_TRUE(exists(folder.path() / "whole"));
}

void step(ToyProgram& program) {
  program.launch(6'000);
  program.synchronize(1);
  program.host(4'000);
}

/// As the recorder leaves it: calls only from within the window, and work from around it too.
ToyProgram recorded_window(const ToyStep& one_step, Nanoseconds from, Nanoseconds to) {
  ToyProgram program = loop(one_step);
  Process& process = program.process;
  process.window = {{}, WindowState::kClosed, MadeUp::at(from), MadeUp::at(to)};
  std::erase_if(process.calls, [&](const CallRecord& call) {
    return call.start < process.window.start || call.start > process.window.end;
  });
  return program;
}

Findings trimmed(ToyProgram& program) {
  program.process.arrange();
  trim_to_window(program.process);
  return program.traced();
}

TEST(RecordedWindow, IsWholeAndHasTheGainsOfTheSameWindowOnReplay) {
  ToyProgram program = recorded_window(step, 100'000, 400'000);
  const Findings findings = trimmed(program);
  EXPECT_FALSE(findings.partial);
  const double replayed = loop(step).traced({.delay = 0.1, .duration = 0.3}).gains.at(0).gain;
  EXPECT_NEAR(findings.gains.at(0).gain, replayed, replayed / 20);
  EXPECT_TRUE(mentions(summarize(findings, 10), "% of the window"));
}

TEST(RecordedWindow, WorkThatWasQueuedBeforeItIsNotTakenForIdleTime) {
  const ToyStep ahead = [](ToyProgram& program) {
    program.launch(10'000);
    program.host(5'000);
  };
  ToyProgram program = recorded_window(ahead, 50'000, 240'000);
  const Outlook outlook = trimmed(program).outlook;
  EXPECT_GT(outlook.busy / outlook.time, 0.99);
  EXPECT_EQ(outlook.bound, Bound::kGpu);
}

TEST(RecordedWindow, EndsBeforeWorkThatWasStillQueuedWhenRecordingStopped) {
  ToyProgram program = recorded_window(step, 100'000, 400'000);
  for (WorkRecord& work : program.process.work) {
    if (work.start > MadeUp::at(300'000)) work.start = work.end = 0;
  }
  const Findings findings = trimmed(program);
  EXPECT_FALSE(findings.partial);
  EXPECT_NEAR(findings.outlook.time, 200e6, 10e6);
  EXPECT_TRUE(mentions(findings.notes.at(0), "ms early"));
}

TEST(RecordedWindow, OneThatNeverOpenedIsNoPass) {
  MadeUp trace;
  trace.process.records = 1;
  trace.process.window.state = WindowState::kWaiting;
  EXPECT_TRUE(mentions(summarize(trace.findings(), 10), "The window holds no CUDA call"));
  trace.process.records = 0;  // it made no context
  EXPECT_TRUE(mentions(summarize(trace.findings(), 10), "there is no telling"));
}

TEST(ProfilerApi, ChoosesAWindowOnReplay) {
  ToyProgram program = loop(step);
  EXPECT_EQ(ToyProgram(program).traced({.profiler_api = true}).calls_in_period, 0U);
  program.call("cudaProfilerStart", 98'000, 98'001);
  program.call("cudaProfilerStop", 298'000, 298'001);
  EXPECT_NEAR(program.traced({.profiler_api = true}).outlook.time, 200e6, 1e4);
}

/// Whether the answers, 1 ms apart unless told, end a loop. Capitals are about another event.
bool ends_loop(const std::string& answers, Nanoseconds pause = 1'000'000) {
  PollLoop polls;
  PollLoop::News news{};
  Nanoseconds time = 0;
  for (const char answer : answers) {
    time += pause;
    if (answer == '.') polls.interrupt();
    const void* subject = answer < 'a' ? static_cast<void*>(&time) : &polls;
    if (answer != '.')
      news = polls.add({{}, 1, time, time + 1}, subject, answer == 'y' || answer == 'Y');
  }
  return news == PollLoop::News::kEnded;
}

TEST(PollLoop, IsOnlyWhatAsksOneThingUntilItIsReady) {
  EXPECT_TRUE(ends_loop("nnny"));
  EXPECT_TRUE(ends_loop("nNnYny", 400'000));
  EXPECT_TRUE(ends_loop(std::string(16, 'n') + "y", 1'000));
  EXPECT_FALSE(ends_loop("nnnnny", 1'000));
  for (const char* answers : {"y", "nny", "nnnn", "nnnY", "nnn.y", "nnnyy"}) {
    EXPECT_FALSE(ends_loop(answers)) << answers;
  }
  EXPECT_FALSE(ends_loop("nnny", 100'000'000));
}

}  // namespace
}  // namespace stallmap::trace
