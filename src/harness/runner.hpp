#pragma once

#include <optional>
#include <vector>

#include "core/run_store.hpp"
#include "harness/google_benchmark.hpp"
#include "harness/request.hpp"
#include "harness/target.hpp"

namespace stallmap {

struct Run {
  Target target;
  RunStore store;
};

/// Throws UsageError if a family of `plan` needs more memory than there is.
void require_room(const Plan& plan, const Target& target);

/// Writes into the manifest what the run is to hold in the end.
void record_plan(const Plan& plan, Run& run);

/// Fills runs with the rows that they lack.
struct Runner {
  const Platform& platform;
  Micros case_limit;
  std::optional<BenchmarkJson> json;

  /// Several runs must lack the same rows. They take turns worker by worker, so that the machine's
  /// drift falls on all alike. The manifests are brought up to date however this ends.
  void measure(const Plan& plan, std::vector<Run>& runs);

 private:
  void measure_family(const FamilyPlan& plan, std::vector<Run>& runs);
};

}  // namespace stallmap
