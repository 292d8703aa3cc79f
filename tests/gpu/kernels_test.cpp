// Small cases that between them run every kernel of the suite, for compute-sanitizer to watch.
#include "benchmarks/shared/worker_rig.hpp"
#include "calls/catalogue.hpp"
#include "cuda/check.hpp"
#include "gate/kernel.hpp"
#include "tests/gpu/on_gpu.hpp"

namespace stallmap {
namespace {

using Kernels = OnGpu;

TEST_F(Kernels, CopyTheRightBytesAtOddSizes) {
  for (const char* bytes : {"1", "4099", "65536"}) {
    for (const char* flow : {"one-way", "both-ways"}) {
      EXPECT_FALSE(measure("transfer/call:cudaLaunchKernel/detail:copy/src:pinned/dst:device" +
                           join({"/stream:nonblocking/bytes:", bytes, "/flow:", flow}, ""))
                       .empty());
    }
    EXPECT_FALSE(measure("fragments/measure:cost/method:gather/src:pinned/dst:device/pieces:9" +
                         join({"/bytes:", bytes}, ""))
                     .empty());
  }
}

TEST_F(Kernels, RunToTheirEnd) {
  Strings names = {
      "launch/measure:latency/call:cudaLaunchKernel/bytes:32000/stream:nonblocking/kernels:1",
      "launch/measure:latency/call:cudaLaunchKernel/bytes:64/stream:nonblocking/kernels:1",
      "launch/measure:wait/call:cudaLaunchKernel/stream:nonblocking/kernel_us:0/wait:polled-flag",
      "memset/call:cudaMemsetAsync/dst:device/bytes:1024/stream:nonblocking",
      "pipeline/measure:job/method:plain/bytes:1048576"};
  for (const char* use : {"kernel", "kernel-in-loaded-module", "graph", "kernel-beside-copies",
                          "printf", "device-malloc", "more-stack"}) {
    names.push_back(std::string("first-use/measure:cost/loading:lazy/preload:no/use:") + use);
  }
  for (const auto& name : names) EXPECT_FALSE(measure(name).empty()) << name;
}

TEST_F(Kernels, AGateThatNobodyOpensExpires) {
  const View flags = process_rig().buffer(Memory::pinned, 0, sizeof(kernels::GateFlags));
  std::fill_n(flags.data, flags.size, std::byte{0});
  check(kernels::gate(reinterpret_cast<kernels::GateFlags*>(flags.on_device), 1, 1'000'000,
                      cudaStreamLegacy));
  drain();
  EXPECT_TRUE(reinterpret_cast<kernels::GateFlags*>(flags.data)->expired == 1);
}

}  // namespace
}  // namespace stallmap
