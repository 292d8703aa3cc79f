#pragma once

#include <optional>
#include <vector>

#include "harness/family_runner.hpp"

namespace stallmap {

/// Writes into the manifest what the run is to hold in the end.
void record_plan(const Plan& plan, Run& run);

/// Fills runs with the rows that they lack.
class Runner {
 public:
  Runner(const Platform& platform, TimeLimits limits) : platform_(platform), limits_(limits) {}

  void also_write_json(const std::filesystem::path& path) { json_.emplace(path); }

  /// The manifests are brought up to date however this ends.
  void measure(const Plan& plan, std::vector<Run>& runs);

 private:
  void hold_driver_open(const Target& target);
  void measure_in_rounds(const Plan& plan, std::vector<Run>& runs, RunContext& context);

  const Platform& platform_;
  TimeLimits limits_;
  std::optional<BenchmarkJson> json_;
  std::optional<ChildProcess> driver_holder_;
};

}  // namespace stallmap
