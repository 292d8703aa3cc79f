// The gate as a user's program would link it: with no harness, no Rig and its own streams.
#include <gtest/gtest.h>

#include <thread>

#include "cuda/check.hpp"
#include "cuda/handles.hpp"
#include "gate/trial.hpp"
#include "support/errors.hpp"

namespace stallmap {
namespace {

TEST(Gate, JudgesACallersOwnStreamsOnTheDeviceThatItChose) {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) GTEST_SKIP() << "no GPU";
  check(cudaSetDevice(count - 1));
  const Stream own = make_stream();
  const Stream other = make_stream();
  Gate gate;
  const Operation synchronize{[&] { check(cudaStreamSynchronize(own.get())); }};
  const Micros ungated = warm_up(synchronize);
  EXPECT_TRUE(waits_for_stream(gate, synchronize, ungated, own.get()));
  EXPECT_FALSE(waits_for_stream(gate, synchronize, ungated, other.get()));
}

TEST(Gate, IsUnsupportedWhereItsKernelDoesNotStart) {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) GTEST_SKIP() << "no GPU";
  const auto delay = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(2500)); };
  Gate tried;
  Gate fresh;
  tried.require_asynchronous_launches();
  for (Gate* gate : {&tried, &fresh}) {
    check(cudaLaunchHostFunc(cudaStreamLegacy, delay, nullptr));
    EXPECT_THROW(Hold(*gate, cudaStreamLegacy), Unsupported);
  }
  // A first trial that fails is remembered, so that later cases do not each wait for it.
  EXPECT_THROW(fresh.require_asynchronous_launches(), Unsupported);
  Hold(tried, cudaStreamLegacy).finish();
}

TEST(Gate, ASecondGateTakesOverFromTheFirst) {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) GTEST_SKIP() << "no GPU";
  const Stream stream = make_stream();
  const Event between = make_event();
  Gate gate;
  const Hold hold(gate, stream.get());
  check(cudaEventRecord(between.get(), stream.get()));
  hold.add_second_gate(stream.get());
  EXPECT_FALSE(finished(cudaEventQuery(between.get())));
  ASSERT_TRUE(hold.advance_to_second_gate(std::chrono::seconds(1)));
  check(cudaEventSynchronize(between.get()));
  EXPECT_FALSE(finished(cudaStreamQuery(stream.get())));
  hold.finish();
}

}  // namespace
}  // namespace stallmap
