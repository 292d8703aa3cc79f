#pragma once

#include <benchmark/benchmark.h>
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include "tests/suite_with_example.hpp"

namespace stallmap {

class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    int count = 0;
    if (const auto error = cudaGetDeviceCount(&count); error != cudaSuccess) {
      GTEST_SKIP() << "no GPU: " << cudaGetErrorString(error);
    }
  }

  /// One visit to a case as a worker makes it, but in this process.
  static Cells measure(const std::string& name) {
    Cells cells;
    const auto body = [&](benchmark::State& state) {
      Measurement results(state);
      find_family(families(), split(name, '/').front()).measure(Case::from_name(name), results);
      while (!results.sampled() && state.KeepRunning()) state.SetIterationTime(0);
      cells = results.cells();
    };
    benchmark::ClearRegisteredBenchmarks();
    benchmark::RegisterBenchmark(name.c_str(), body)->Iterations(1)->UseManualTime();
    struct : benchmark::BenchmarkReporter {
      bool ReportContext(const Context& /*context*/) override { return true; }
      void ReportRuns(const std::vector<Run>& /*runs*/) override {}
    } silent;
    benchmark::RunSpecifiedBenchmarks(&silent, "all");
    return cells;
  }
};

}  // namespace stallmap
