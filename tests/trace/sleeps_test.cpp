#include "toy_loop.hpp"

namespace stallmap::trace {
namespace {

TEST(Sleep, OneThatEndsWithTheGpusWorkIsAWaitForIt) {
  const Findings findings = expect_findings(
      [](ToyProgram& program) {
        program.launch(4'000);
        program.sleep_for_gpu(1);
        program.host(6'000);
      },
      {{1}});
  EXPECT_EQ(findings.stalls.at(0).cause, &kWaitForGpu);
  EXPECT_EQ(findings.calls, 52U);
}

TEST(Sleep, ALibrarysHelperStartsEarlierOnceTheWaitBeforeItsRequestIsCured) {
  const auto run = [](const Lines& cured) {
    ToyProgram program(cured);
    for (int step = 0; step < 50; ++step) {
      program.on_thread(1);
      program.launch(4'000);
      program.sleep_for_gpu(1);
      program.on_thread(2);
      program.follow(1);
      program.host(6'000);
      program.launch(500, kSecond, "upload");
      program.order_by_event(kFirst, kSecond);
      program.on_thread(1);
      program.follow(2);
    }
    program.drain(kLastLine);
    return program;
  };
  const double real = run({}).run_time() - run({1}).run_time();
  const Findings findings = run({}).traced();
  EXPECT_NEAR(findings.gains.at(0).gain, real, real / 10);
  EXPECT_EQ(findings.outlook.idle_before.ranked().at(0).first, "main at toy.py:1");
}

TEST(Sleep, AWaitBesideASlowProducerGainsNothingAlone) {
  const auto run = [](const Lines& cured) {
    ToyProgram program(cured);
    for (int step = 1; step <= 50; ++step) {
      program.sleep_until(1, step * 20'000);
      program.host(1'000);
      program.launch(3'000);
      program.synchronize(2);
    }
    program.drain(kLastLine);
    return program;
  };
  const Findings findings = run({}).traced();
  EXPECT_EQ(findings.outlook.bound, Bound::kInput);
  for (const StallSite& site : findings.stalls) {
    const auto line = static_cast<int>(site.place.site.line);
    const double real = run({}).run_time() - run({line}).run_time();
    EXPECT_NEAR(site.gain_alone.value(), real, std::max(real / 10, 10e6)) << line;
  }
  EXPECT_EQ(findings.stalls.at(findings.gains.at(0).lines.at(0).at(0)).cause, &kWaitForInput);
}

TEST(Sleep, AShortRequestIsHostCodeAndHoldsNoGainBack) {
  expect_findings(
      [](ToyProgram& program) {
        program.sleep(1, 1'500);
        program.host(3'000);
        program.launch(5'000);
        program.synchronize(2);
      },
      {{2}});
}

TEST(Sleep, OneBesideAThreadThatQueuesWorkIsNoWaitForInput) {
  expect_findings(
      [](ToyProgram& program) {
        program.launch(10);
        program.on_thread(2);
        program.follow(1);
        program.host(4'000);
        program.launch(10);
        program.on_thread(1);
        program.sleep(1, 4'100);
      },
      {});
}

TEST(Sleep, TheBackwardThreadsWaitIsChargedToTheLineThatSleepsThroughIt) {
  ToyProgram program = loop([](ToyProgram& toy) {
    toy.launch(5'000);
    toy.on_thread(2);
    toy.follow(1);
    toy.synchronize(1);
    toy.launch(10);
    toy.on_thread(1);
    toy.sleep(7, 5'200);
    toy.launch(10);
  });
  const std::string torch = "/lib/libtorch_cpu.so";
  program.manifest.symbols[torch][1] = {{"torch::autograd::Engine::thread_main()"}};
  program.process.origins.at(program.text("") + 1).frames.back() = {program.text(torch), 1, 0};
  EXPECT_EQ(program.traced().stalls.at(0).place.site.line, 7U);
}

TEST(Sleep, OneThatEndsWhileWorkIsStillQueuedIsNoWaitForTheGpu) {
  const Findings findings = loop([](ToyProgram& program) {
                              for (int count = 0; count < 30; ++count) program.launch(100);
                              program.sleep(1, 2'000);
                            }).traced();
  EXPECT_EQ(std::ranges::count(findings.stalls, &kWaitForGpu, &StallSite::cause), 0);
  EXPECT_TRUE(findings.gains.empty());
}

}  // namespace
}  // namespace stallmap::trace
