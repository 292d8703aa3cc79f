#include "harness/runner.hpp"

#include "harness/supervisor.hpp"
#include "harness/visits.hpp"
#include "host/host_facts.hpp"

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
    for (const auto& planned : cases) {
      widen(footprint, family->footprint(planned.point));
      if (planned.point.has(kNuma)) find_placement(target.topology, planned.point[kNuma]);
    }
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

Activity Runner::activity_on(const Target& target) const {
  Activity activity = platform_.read_activity(target.pci_bus_id());
  // The MPS server is listed in place of its clients, so ours cannot be told from others.
  if (target.facts.at("gpu").value("mps", Json()) == true) activity.processes.clear();
  return activity;
}

// While a process with no context has the driver open, workers start and end much sooner.
void Runner::hold_driver_open(const Target& target) {
  if (driver_holder_) return;
  Channel& probe = driver_holder_.emplace(kProbeRole, target.environment).channel();
  probe.send("0");
  probe.receive(case_limit_);
}

void Runner::measure_batch(const Schema& schema, const Batch& batch, Run& run, Progress& progress) {
  const Stopwatch watch;
  const auto keep = [&](const Answer& answer) {
    run.store.append(schema, answer.row);
    progress.add(run.store.rows(schema).back().status);
    if (json_) json_->add(schema, answer);
  };
  Job job{schema.name, batch.process, batch.cases, find_placement(run.target.topology, batch.numa),
          batch.timed};
  for (const auto& row : withdraw_failed(job, run.store.rows(schema))) keep({row});
  if (batch.timed) {
    HostSpeed& host = host_speed_by_node_[job.placement.memory_node];
    run.store.note_host_speed(schema, host.read_gbps(job.placement));
  }
  Environment environment = batch.environment;
  environment.insert(run.target.environment.begin(), run.target.environment.end());
  Visits visits(schema, job.cases);
  const std::size_t peak_bytes = supervise(
      job, environment, case_limit_, [&] { return activity_on(run.target); },
      [&](const Answer& visit) {
        if (const auto whole = visits.add(visit)) keep(*whole);
      });
  run.store.account(schema, watch.us() / 1e6, peak_bytes);
}

void Runner::measure_family(const FamilyPlan& plan, std::vector<Run>& runs) {
  const Schema& schema = plan.family->schema;
  std::mt19937 random(std::random_device{}());
  const auto batches = schedule(plan, runs.front().store.rows(schema), random);
  if (batches.empty()) return;
  Progress progress(schema.name, count_rows(batches) * runs.size());
  plan.family->cold_driver ? driver_holder_.reset() : hold_driver_open(runs.front().target);
  for (const auto& batch : batches) {
    for (std::size_t turn = 0; turn < runs.size(); ++turn) {
      // Who goes first rotates, so that no variant always follows another.
      Run& run = runs[(turn + static_cast<std::size_t>(batch.process)) % runs.size()];
      measure_batch(schema, batch, run, progress);
    }
  }
}

void Runner::measure(const Plan& plan, std::vector<Run>& runs) {
  const auto close_books = [&] {
    driver_holder_.reset();
    for (auto& [target, store] : runs) {
      store.manifest()["ended"] = utc_now();
      store.manifest()["state_after"] = platform_.monitor(target.pci_bus_id())["state"];
      store.save();
    }
    if (json_) json_->write();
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
