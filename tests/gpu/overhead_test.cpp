// The harness's own cost: the launch family against a bare loop, in turns within this process.
#include <iostream>

#include "benchmarks/shared/worker_rig.hpp"
#include "calls/catalogue.hpp"
#include "tests/gpu/bare_loop.hpp"
#include "tests/gpu/on_gpu.hpp"

namespace stallmap {
namespace {

const std::string kLaunch = "/call:cudaLaunchKernel/bytes:0/stream:nonblocking/kernels:1";

class Overhead : public OnGpu {
 protected:
  static void expect_alike(const std::function<double()>& harness_us,
                           const std::function<double(cudaStream_t)>& bare_us) {
    cudaStream_t stream = process_rig().stream(StreamKind::nonblocking);
    Series ratios;
    Series bare;
    for (int pair = 0; pair < 101; ++pair) {
      if (pair % 2 == 0) bare.add(bare_us(stream));
      const double ours = harness_us();
      if (pair % 2 == 1) bare.add(bare_us(stream));
      ratios.add(ours / bare.values.back());
    }
    std::cout << "harness over bare loop: " << ratios.median() << " at " << bare.median()
              << " us\n";
    EXPECT_NEAR(ratios.median(), 1, 0.03);
  }
};

TEST_F(Overhead, ALaunchCostsWhatItDoesInABareLoop) {
  expect_alike(
      [] { return std::stod(measure("launch/measure:latency" + kLaunch).at("call_us_p50")); },
      [](cudaStream_t stream) { return Series{time_bare_launches(200, stream)}.median(); });
}

TEST_F(Overhead, SoDoesEachLaunchOfABurst) {
  expect_alike(
      [] {
        const Cells cells = measure("launch/measure:throughput/threads:1" + kLaunch);
        return 1e6 / std::stod(cells.at("launches_per_s"));
      },
      [](cudaStream_t stream) {
        constexpr int kBurst = 200;
        Series bursts;
        for (int i = 0; i < 5; ++i) bursts.add(time_bare_burst(kBurst, stream) / kBurst);
        return bursts.median();
      });
}

}  // namespace
}  // namespace stallmap
