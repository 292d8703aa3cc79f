// The gate and the byte checks could be wrong in either direction. These show that they are not.
#include <gtest/gtest.h>

#include "benchmarks/pipeline/pinned_ring.hpp"
#include "benchmarks/shared/worker_rig.hpp"
#include "calls/catalogue.hpp"
#include "cuda/check.hpp"
#include "cuda/checked_copy.hpp"
#include "gate/trial.hpp"
#include "kernels/spin.hpp"
#include "tests/gpu/on_gpu.hpp"

namespace stallmap {
namespace {

class Instrument : public OnGpu {
 protected:
  static bool waits(const Operation& operation, StreamKind held, std::size_t index) {
    Rig& rig = process_rig();
    return waits_for_stream(process_gate(), operation, warm_up(operation), rig.stream(held, index));
  }

  static Operation call(const std::string& name) {
    return make_operation(process_rig(), Case::from_name(name));
  }
};

TEST_F(Instrument, AStreamSynchronizationWaitsForItsStreamAlone) {
  const Operation sync = call("call:cudaStreamSynchronize/stream:nonblocking");
  EXPECT_TRUE(waits(sync, StreamKind::nonblocking, 0));
  EXPECT_FALSE(waits(sync, StreamKind::nonblocking, 1));
  EXPECT_FALSE(waits(sync, StreamKind::legacy, 0));
}

TEST_F(Instrument, PinningHalfAGibibyteIsSlowButWaitsForNothing) {
  const Operation pin = call("call:cudaMallocHost/dst:pinned/bytes:536870912/stream:legacy");
  const Micros ungated = warm_up(pin);
  ASSERT_GT(ungated, std::chrono::milliseconds(10)) << "too quick to fool a fixed patience";
  Rig& rig = process_rig();
  EXPECT_FALSE(waits_for_stream(process_gate(), pin, ungated, rig.stream(StreamKind::nonblocking)));
}

TEST_F(Instrument, PerThreadCopyIgnoresABlockingStreamButWaitsForTheLegacyOne) {
  const std::string copy = "call:cudaMemcpy/src:pinned/dst:device/bytes:262144/stream:";
  EXPECT_FALSE(waits(call(copy + "per-thread"), StreamKind::blocking, 1));
  EXPECT_TRUE(waits(call(copy + "per-thread"), StreamKind::legacy, 0));
  EXPECT_TRUE(waits(call(copy + "legacy"), StreamKind::blocking, 1));
}

TEST_F(Instrument, AGateThatNobodyOpensEndsByItselfAndVoidsTheCase) {
  const Stopwatch watch;
  const Hold hold(process_gate(), cudaStreamLegacy);
  drain();
  EXPECT_GT(watch.elapsed(), std::chrono::milliseconds(1500));
  EXPECT_THROW(hold.finish(), std::runtime_error);
}

TEST_F(Instrument, AGateOpensWhenItsHoldIsDestroyed) {
  {
    const Hold hold(process_gate(), cudaStreamLegacy);
  }
  EXPECT_LT(time_us(drain), 500'000);
}

TEST_F(Instrument, OneCorruptByteIsCaughtInEveryKindOfMemory) {
  const Region region{100, 7, 128};
  for (const Memory kind : kAllMemory) {
    // The first byte, the last, one in a gap between rows, and one past the end.
    for (const std::size_t offset : {0, 6 * 128 + 99, 100, 7 * 128}) {
      const CheckedCopy copy(process_rig(), Memory::pinned, kind, region);
      EXPECT_THROW(copy.verify(), std::runtime_error) << "nothing was copied yet";
      check(cudaMemcpy2D(copy.to.data, 128, copy.from.data, 128, 100, 7, cudaMemcpyDefault));
      EXPECT_NO_THROW(copy.verify());
      const std::byte wrong = copy.from.data[offset] ^ std::byte{1};
      check(cudaMemcpy(copy.to.data + offset, &wrong, 1, cudaMemcpyDefault));
      EXPECT_THROW(copy.verify(), std::runtime_error) << axis::dst.encode(kind) << " " << offset;
    }
  }
}

TEST_F(Instrument, TheRingDeliversSizesThatAreNoMultipleOfAnything) {
  Rig& rig = process_rig();
  for (const std::size_t bytes : {8, 4096, 5 * 4096 + 8, 3'000'008}) {
    for (const Stores stores : {Stores::cached, Stores::streaming}) {
      const CheckedCopy up(rig, Memory::pageable, Memory::device, {bytes});
      const View output = rig.buffer(Memory::pageable, 1, up.from.size);
      fill(output, up.pattern, Side::host);
      PinnedRing ring(rig.buffer(Memory::pinned, 0, 19 * 4096), 4096, 3, stores);
      ring.start({up.from.data, up.to.data, output.data, bytes,
                  [](std::byte* part, std::size_t size, cudaStream_t stream) {
                    check(kernels::invert(part, size, 4, 0, stream));
                  }});
      ring.wait();
      EXPECT_NO_THROW(expect(rig, output, up.pattern.inverse(), {bytes}, Side::host)) << bytes;
    }
  }
}

}  // namespace
}  // namespace stallmap
