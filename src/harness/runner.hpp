#pragma once

#include <optional>
#include <vector>

#include "harness/google_benchmark.hpp"
#include "harness/progress.hpp"
#include "harness/request.hpp"
#include "harness/schedule.hpp"
#include "harness/target.hpp"
#include "host/host_speed.hpp"
#include "results/run_store.hpp"

namespace stallmap {

struct Run {
  Target target;
  RunStore store;
};

/// Throws UsageError if a family of `plan` needs more memory than there is, or a missing NUMA node.
void require_room(const Plan& plan, const Target& target);

/// Writes into the manifest what the run is to hold in the end.
void record_plan(const Plan& plan, Run& run);

/// Fills runs with the rows that they lack.
class Runner {
 public:
  Runner(const Platform& platform, Micros case_limit)
      : platform_(platform), case_limit_(case_limit) {}

  void also_write_json(const std::filesystem::path& path) { json_.emplace(path); }

  /// Several runs must lack the same rows. They take turns worker by worker, so that the machine's
  /// drift falls on all alike. The manifests are brought up to date however this ends.
  void measure(const Plan& plan, std::vector<Run>& runs);

 private:
  void measure_family(const FamilyPlan& plan, std::vector<Run>& runs);
  void measure_batch(const Schema& schema, const Batch& batch, Run& run, Progress& progress);
  void hold_driver_open(const Target& target);
  [[nodiscard]] Activity activity_on(const Target& target) const;

  const Platform& platform_;
  Micros case_limit_;
  std::optional<BenchmarkJson> json_;
  std::optional<ChildProcess> driver_holder_;
  std::map<int, HostSpeed> host_speed_by_node_;
};

}  // namespace stallmap
