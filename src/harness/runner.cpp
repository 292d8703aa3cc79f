#include "harness/runner.hpp"

namespace stallmap {

void record_plan(const Plan& plan, Run& run) {
  std::mt19937 any_order;
  for (const auto& family_plan : plan) {
    const Schema& schema = family_plan.family->schema;
    run.store.plan(schema, count_rows(schedule(family_plan, run.store.rows(schema), any_order)));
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

void Runner::measure(const Plan& plan, std::vector<Run>& runs) {
  const Target& target = runs.front().target;
  RunContext context{limits_, {platform_, target}, json_ ? &*json_ : nullptr};
  const auto close_books = [&] {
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
    for (const auto& family_plan : plan) {
      family_plan.family->cold_driver ? driver_holder_.reset() : hold_driver_open(target);
      FamilyRunner(family_plan, runs, context).measure();
      for (auto& run : runs) run.store.save();
    }
  } catch (const UsageError&) {
    close_books();
    throw;
  }
  close_books();
}

}  // namespace stallmap
