#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "harness/counting.hpp"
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
  /// For each family's further processes. By default it follows from the planned ones' time.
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
  LoadMemory load;
  Progress progress;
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
  /// The lowest number that no process of the family has.
  [[nodiscard]] int unused_process();
  /// After the planned batches: one more process, under that number, for the cases that are still
  /// uncertain. None once the family's time for them has run out.
  [[nodiscard]] std::vector<Batch> plan_further_batches(int process);

 private:
  /// What one worker has come to in a batch.
  struct Tally {
    Visits visits;
    Series arithmetic;
    Expense expense;
  };

  [[nodiscard]] VisitCounts visit_counts(bool settling) const;
  [[nodiscard]] std::vector<PlannedCase> uncertain_cases();
  void count_work();
  void measure_together(const Batch& batch, std::size_t first_run, std::size_t run_count,
                        bool hand_worker_on);
  std::vector<Tally> assign_jobs(const Batch& batch, const Job& job, std::size_t first_run,
                                 std::size_t run_count);
  /// Sees the workers through `job`. True if another process was using the GPU meanwhile.
  bool visit_cases(const Job& job, std::size_t first_run, std::vector<Tally>& tallies);
  void end_workers();
  void keep(std::size_t run, const std::vector<Answer>& visits, bool took_turns);

  const FamilyPlan& plan_;
  const Schema& schema_;
  std::vector<Run>& runs_;
  RunContext& context_;
  bool takes_turns_;
  std::mt19937 random_{std::random_device{}()};
  PairedSpread spread_;
  std::vector<Batch> uncounted_;
  /// By run.
  std::vector<WorkCounts> counts_;
  /// In timed workers, apart from waiting for the host.
  Micros timing_{};
  std::optional<Micros> settling_ends_;
};

}  // namespace stallmap
