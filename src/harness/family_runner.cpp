#include "harness/family_runner.hpp"

#include "host/host_facts.hpp"

namespace stallmap {
namespace {

constexpr int kMostProcesses = 30;

// A case that hung once should not cost a timeout in every process.
std::vector<Row> withdraw_failed(Job& job, const std::vector<Row>& rows) {
  std::vector<Row> withdrawn;
  for (const auto& row : rows) {
    if (row.status != Status::failed || std::erase(job.cases, row.name) == 0) continue;
    withdrawn.push_back(Row::without_results(row.name, job.process, Status::failed, row.reason));
    withdrawn.back().reason.insert(0, "not tried again, since it failed in an earlier process: ");
  }
  return withdrawn;
}

}  // namespace

FamilyRunner::FamilyRunner(const FamilyPlan& plan, std::vector<Run>& runs, RunContext& context)
    : plan_(plan),
      schema_(plan.family->schema),
      runs_(runs),
      context_(context),
      takes_turns_(can_take_turns()) {}

bool FamilyRunner::can_take_turns() const {
  const Target& target = runs_.front().target;
  const std::size_t workers = runs_.size();
  return workers > 1 && !plan_.family->cold_driver && !plan_.family->needs_gpu_alone &&
         target.facts.at("gpu").value("compute_mode", "default") == "default" &&
         has_room(plan_.footprint(), target.free_bytes / workers, available_host_bytes() / workers);
}

// A family that cannot pause within a case gets its turns from more visits.
VisitCounts FamilyRunner::visit_counts(bool settling) const {
  if (!takes_turns_) return {};
  const std::size_t factor = settling ? 2 : 1;
  return {.cheap = factor * (plan_.family->pauses_between_samples ? 1 : 6), .costly = factor};
}

void FamilyRunner::keep(std::size_t run, const std::vector<Answer>& visits, bool took_turns) {
  RunStore& store = runs_[run].store;
  Answer best = best_visit(schema_, visits);
  if (runs_.size() > 1 && best.row.status == Status::ok) {
    const TurnValues turns = turns_of(schema_, visits);
    if (took_turns) store.append_turns(schema_, best.row, turns);
    spread_.add(run, best.row, turns);
  }
  store.append(schema_, best.row);
  best.row = store.rows(schema_).back();
  progress_->add(best.row.status);
  if (context_.json != nullptr) context_.json->add(schema_, best);
}

std::vector<Visits> FamilyRunner::assign_jobs(const Batch& batch, const Placement& placement,
                                              std::size_t first_run, std::size_t run_count) {
  if (context_.workers.empty()) {
    context_.disturbances.start();
    for (std::size_t run = first_run; run < first_run + run_count; ++run) {
      const Environment& variant = runs_[run].target.environment;
      Environment environment = batch.environment;
      environment.insert(variant.begin(), variant.end());
      context_.workers.emplace_back(environment, context_.limits.case_limit, context_.disturbances);
    }
  }
  std::vector<Visits> visits;
  for (std::size_t run = first_run; run < first_run + run_count; ++run) {
    Job job{schema_.name, batch.process, batch.cases, placement, batch.timed, run_count > 1};
    for (const auto& row : withdraw_failed(job, runs_[run].store.rows(schema_))) {
      keep(run, {{row}}, false);
    }
    visits.emplace_back(job.cases);
    context_.workers[run - first_run].assign(job);
  }
  return visits;
}

void FamilyRunner::end_workers() {
  const Stage stage("ending");
  for (auto& worker : context_.workers) worker.finish();
  context_.workers.clear();
  context_.disturbances.stop();
}

void FamilyRunner::measure_together(const Batch& batch, std::size_t first_run,
                                    std::size_t run_count, bool hand_worker_on) {
  const Stopwatch watch;
  const Placement placement = find_placement(runs_[first_run].target.topology, batch.numa);
  std::optional<HostControls::Reading> controls;
  if (batch.timed) {
    const Stage stage("controls");
    controls = context_.controls_by_node[placement.memory_node].read(placement);
  }
  std::vector<Visits> visits = assign_jobs(batch, placement, first_run, run_count);

  std::vector<Series> arithmetic(run_count);
  std::vector<Expense> expenses(run_count);
  std::map<std::string, std::size_t> visited;
  for (const auto& name : batch.cases) {
    // Who goes first rotates with a case's visits and processes.
    const std::size_t first = visited[name]++ + static_cast<std::size_t>(batch.process);
    auto answers = visit_together(context_.workers, name, first);
    const std::string disturbance = context_.disturbances.take();
    for (auto& [worker, visit] : answers) {
      if (!disturbance.empty()) visit.row.cells[kDisturbed.name] = disturbance;
      if (visit.arithmetic_us > 0) arithmetic[worker].add(visit.arithmetic_us);
      expenses[worker].add({.stages = visit.stages, .worker_peak_bytes = visit.peak_bytes});
      if (const auto all = visits[worker].add(visit); !all.empty()) {
        keep(first_run + worker, all, run_count > 1);
      }
    }
  }
  if (!hand_worker_on) end_workers();

  const Expense own{.seconds = watch.us() / 1e6, .stages = take_stage_seconds()};
  for (std::size_t worker = 0; worker < run_count; ++worker) {
    RunStore& store = runs_[first_run + worker].store;
    expenses[worker].add(own);
    store.account(schema_, expenses[worker].shared_by(run_count));
    if (!controls || arithmetic[worker].values.empty()) continue;
    controls->microseconds["arithmetic_us"] = arithmetic[worker].median();
    store.note_controls(schema_, controls->read_gbps, controls->microseconds);
  }
}

void FamilyRunner::measure(const Batch& batch, bool hand_worker_on) {
  if (!progress_) progress_.emplace(schema_.name, missing_rows_ * runs_.size());
  progress_->resume();
  if (batch.timed && takes_turns_) {
    measure_together(batch, 0, runs_.size(), false);
  } else {
    // Who goes first rotates, so that no variant always follows another.
    for (std::size_t turn = 0; turn < runs_.size(); ++turn) {
      const std::size_t run = (turn + static_cast<std::size_t>(batch.process)) % runs_.size();
      measure_together(batch, run, 1, hand_worker_on && runs_.size() == 1);
    }
  }
  progress_->pause();
}

// In fresh processes, since a process is the unit of evidence.
void FamilyRunner::settle_undecided(Micros time) {
  FamilyPlan undecided = plan_;
  for (const Stopwatch spent; spent.elapsed() < time;) {
    std::erase_if(undecided.cases, [&](const PlannedCase& planned) {
      return !planned.timed || planned.processes >= kMostProcesses ||
             !spread_.undecided(planned.name);
    });
    if (undecided.cases.empty()) return;
    for (auto& planned : undecided.cases) ++planned.processes;
    const auto batches =
        schedule(undecided, runs_.front().store.rows(schema_), random_, visit_counts(true));
    for (auto& run : runs_) run.store.plan(schema_, count_rows(batches));
    progress_->expect_more(count_rows(batches) * runs_.size());
    for (const auto& batch : batches) measure(batch, false);
  }
}

std::vector<Batch> FamilyRunner::plan_batches() {
  auto batches = schedule(plan_, runs_.front().store.rows(schema_), random_, visit_counts(false));
  missing_rows_ = count_rows(batches);
  return batches;
}

void FamilyRunner::finish() {
  settle_undecided(context_.limits.settling.value_or(progress_->spent() / 4));
  progress_.reset();
}

}  // namespace stallmap
