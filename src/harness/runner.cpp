#include "harness/runner.hpp"

#include <deque>

#include "harness/rounds.hpp"

namespace stallmap {

void record_plan(const Plan& plan, Run& run) {
  std::mt19937 any_order;
  for (const auto& family_plan : plan) {
    const Schema& schema = family_plan.family->schema;
    run.store.plan(schema, count_rows(schedule(family_plan, run.store.rows(schema), any_order)));
    run.store.declare_descriptive(schema, family_plan.cases);
  }
  run.store.save();
}

// While a process with no context has the driver open, workers start and end much sooner.
void Runner::hold_driver_open(const Target& target) {
  if (driver_holder_) return;
  Channel& probe = driver_holder_.emplace(kProbeRole, target.environment).channel();
  probe.send("0");
  probe.receive(limits_.case_limit);
}

void Runner::measure_in_rounds(const Plan& plan, std::vector<Run>& runs, RunContext& context) {
  const Target& target = runs.front().target;
  std::deque<FamilyRunner> families;
  std::vector<std::vector<Batch>> batches;
  for (const auto& family_plan : plan) {
    batches.push_back(families.emplace_back(family_plan, runs, context).plan_batches());
  }
  do {
    for (const Step& step : in_rounds(plan, batches)) {
      step.cold_driver ? driver_holder_.reset() : hold_driver_open(target);
      families[step.family].measure(step.batch, step.hands_worker_on);
      for (auto& run : runs) run.store.save();
    }
    // One number for the whole round, so that its families can share workers.
    int process = 0;
    for (auto& family : families) process = std::max(process, family.unused_process());
    batches.clear();
    for (auto& family : families) batches.push_back(family.plan_further_batches(process));
  } while (std::ranges::any_of(batches, [](const auto& own) { return !own.empty(); }));
}

void Runner::measure(const Plan& plan, std::vector<Run>& runs) {
  const Target& target = runs.front().target;
  RunContext context{limits_, {platform_, target}, json_ ? &*json_ : nullptr};
  context.load.longest_wait_us = limits_.case_limit.count() / 3;
  const auto close_books = [&] {
    context.workers.clear();
    driver_holder_.reset();
    for (auto& [its_target, store] : runs) {
      store.manifest()["ended"] = utc_now();
      store.manifest()["state_after"] = platform_.monitor(its_target.gpu())["state"];
      context.disturbances.update_link(store.manifest());
      store.save();
    }
    if (json_) json_->write();
  };
  try {
    measure_in_rounds(plan, runs, context);
  } catch (const UsageError&) {
    close_books();
    throw;
  }
  close_books();
}

}  // namespace stallmap
