#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "harness/disturbance_monitor.hpp"
#include "harness/google_benchmark.hpp"
#include "harness/paired_spread.hpp"
#include "harness/progress.hpp"
#include "harness/schedule.hpp"
#include "harness/supervisor.hpp"
#include "harness/visits.hpp"
#include "host/host_controls.hpp"
#include "results/run_store.hpp"

namespace stallmap {

struct Run {
  Target target;
  RunStore store;
};

struct TimeLimits {
  /// After this long without an answer, a case has hung.
  Micros case_limit;
  /// For a family's further processes under variants. By default, a quarter of the planned ones'.
  std::optional<Micros> settling;
};

/// What the families of one command share.
struct RunContext {
  TimeLimits limits;
  DisturbanceMonitor disturbances;
  BenchmarkJson* json;
  std::map<int, HostControls> controls_by_node;
  /// Those of the batch in hand, or the one that a batch has handed on to the next.
  std::deque<SupervisedWorker> workers;
};

/// Fills one family's missing rows. Several runs must lack the same rows, and are measured side by
/// side so that the machine's drift falls on all alike.
class FamilyRunner {
 public:
  FamilyRunner(const FamilyPlan& plan, std::vector<Run>& runs, RunContext& context);

  /// Those for the missing rows, in the order in which `measure` must get them.
  [[nodiscard]] std::vector<Batch> plan_batches();
  /// With `hand_worker_on`, a lone worker stays alive for whichever family measures next.
  void measure(const Batch& batch, bool hand_worker_on);
  /// After the last batch.
  void finish();

 private:
  [[nodiscard]] bool can_take_turns() const;
  [[nodiscard]] VisitCounts visit_counts(bool settling) const;
  void measure_together(const Batch& batch, std::size_t first_run, std::size_t run_count,
                        bool hand_worker_on);
  /// Gives the visits to expect from each worker.
  std::vector<Visits> assign_jobs(const Batch& batch, const Placement& placement,
                                  std::size_t first_run, std::size_t run_count);
  void end_workers();
  void keep(std::size_t run, const std::vector<Answer>& visits, bool took_turns);
  void settle_undecided(Micros time);

  const FamilyPlan& plan_;
  const Schema& schema_;
  std::vector<Run>& runs_;
  RunContext& context_;
  bool takes_turns_;
  std::mt19937 random_{std::random_device{}()};
  PairedSpread spread_;
  std::size_t missing_rows_ = 0;
  std::optional<Progress> progress_;
};

}  // namespace stallmap
