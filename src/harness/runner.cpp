#include "harness/runner.hpp"

#include "core/host_facts.hpp"
#include "harness/progress.hpp"
#include "harness/schedule.hpp"
#include "harness/supervisor.hpp"

namespace stallmap {
namespace {

// A case that hung once should not cost nine more timeouts.
std::vector<Row> withdraw_failed(Job& job, const std::vector<Row>& rows) {
  std::vector<Row> withdrawn;
  for (const auto& row : rows) {
    if (row.status != Status::failed || std::erase(job.cases, row.name) == 0) continue;
    withdrawn.push_back(Row::without_results(row.name, job.process, Status::failed, row.reason));
    withdrawn.back().reason.insert(0, "not tried again after: ");
  }
  return withdrawn;
}

}  // namespace

void require_room(const Plan& plan, const Target& target) {
  for (const auto& [family, cases] : plan) {
    Footprint footprint;
    for (const auto& planned : cases) widen(footprint, family->footprint(planned.point));
    require_room(family->schema.name, footprint, target.free_bytes, available_host_bytes());
  }
}

void record_plan(const Plan& plan, Run& run) {
  std::mt19937 any_order;
  for (const auto& family_plan : plan) {
    const Schema& schema = family_plan.family->schema;
    run.store.plan(schema, count_rows(schedule(family_plan, run.store.rows(schema), any_order)));
  }
  run.store.save();
}

void Runner::measure_family(const FamilyPlan& plan, std::vector<Run>& runs) {
  const Schema& schema = plan.family->schema;
  std::mt19937 random(std::random_device{}());
  const auto batches = schedule(plan, runs.front().store.rows(schema), random);
  if (batches.empty()) return;
  Progress progress(schema.name, count_rows(batches) * runs.size());
  for (const auto& batch : batches) {
    for (std::size_t turn = 0; turn < runs.size(); ++turn) {
      // Who goes first rotates, so that no variant always follows another.
      Run& run = runs[(turn + static_cast<std::size_t>(batch.process)) % runs.size()];
      const auto keep = [&](const Answer& answer) {
        run.store.append(schema, answer.row);
        progress.add(run.store.rows(schema).back().status);
        if (json) json->add(schema, answer);
      };
      Job job{schema.name, batch.process, batch.cases};
      for (const auto& row : withdraw_failed(job, run.store.rows(schema))) keep({row});
      Environment environment = batch.environment;
      environment.insert(run.target.environment.begin(), run.target.environment.end());
      const Stopwatch watch;
      const std::size_t peak_bytes = supervise(job, environment, case_limit, keep);
      run.store.account(schema, watch.us() / 1e6, peak_bytes);
    }
  }
}

void Runner::measure(const Plan& plan, std::vector<Run>& runs) {
  const auto close_books = [&] {
    for (auto& [target, store] : runs) {
      store.manifest()["ended"] = utc_now();
      store.manifest()["state_after"] =
          platform.monitor(target.facts["gpu"]["pci_bus_id"])["state"];
      store.save();
    }
    if (json) json->write();
  };
  try {
    for (const auto& family_plan : plan) {
      measure_family(family_plan, runs);
      for (auto& run : runs) run.store.save();
    }
  } catch (const UsageError&) {
    close_books();
    throw;
  }
  close_books();
}

}  // namespace stallmap
