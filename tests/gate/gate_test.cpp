// The gate as a user's program would link it: with no harness, no Rig and its own streams.
#include <gtest/gtest.h>

#include "cuda/check.hpp"
#include "cuda/handles.hpp"
#include "gate/trial.hpp"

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

}  // namespace
}  // namespace stallmap
