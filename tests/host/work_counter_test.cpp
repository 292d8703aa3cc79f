#include "host/work_counter.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <thread>

namespace stallmap {
namespace {

#ifdef __x86_64__

class WorkCounter : public testing::Test {
 protected:
  void SetUp() override {
    if (const auto idle = count_work([] {}); !idle) GTEST_SKIP() << idle.error();
  }
};

// Two instructions a round.
std::expected<WorkCount, std::string> count_loop(std::size_t rounds) {
  return count_work([=] {
    std::size_t left = rounds;
    asm volatile("1: dec %0\n jnz 1b" : "+r"(left));
  });
}

TEST_F(WorkCounter, CountsEachInstructionAndNoneOfItsOwn) {
  EXPECT_EQ(count_work([] {})->instructions, 0U);
  EXPECT_EQ(count_loop(1001)->instructions - count_loop(1)->instructions, 2000U);
}

TEST_F(WorkCounter, CountsSystemCalls) {
  getppid();
  EXPECT_EQ(count_work([] { getppid(), getppid(), getppid(); })->system_calls, 3U);
}

TEST_F(WorkCounter, AStringInstructionIsOne) {
  const auto clear = [](std::size_t bytes) {
    std::array<char, 4096> buffer{};
    return count_work([&] {
      char* to = buffer.data();
      asm volatile("rep stosb" : "+D"(to), "+c"(bytes) : "a"(0) : "memory");
    });
  };
  EXPECT_EQ(clear(4096)->instructions, clear(2)->instructions);
}

TEST_F(WorkCounter, WhatSpinsOrWaitsHasNoCountAndStillEnds) {
  EXPECT_EQ(count_work([] { asm volatile("pause"); }).error(), "it spins");
  usleep(1);
  EXPECT_EQ(count_work([] { usleep(1); }).error(), "it waits");
  EXPECT_FALSE(count_loop(1'000'000'000));
}

TEST_F(WorkCounter, AThreadThatIsStartedSurvives) {
  bool ran = false;
  EXPECT_FALSE(count_work([&] { std::thread([&] { ran = true; }).join(); }));
  EXPECT_TRUE(ran);
}

TEST_F(WorkCounter, AnExceptionPassesAndEndsTheStepping) {
  EXPECT_THROW(std::ignore = count_work([] { throw std::runtime_error("no"); }),
               std::runtime_error);
  EXPECT_EQ(count_work([] {})->instructions, 0U);
}

#endif

}  // namespace
}  // namespace stallmap
