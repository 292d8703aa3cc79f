#include "harness/family_runner.hpp"

#include "results/sharpness.hpp"

namespace stallmap {
namespace {

constexpr std::size_t kMostProcesses = 30;
// Unless the user gives more time. A timing that so many leave uncertain needs far more.
constexpr std::size_t kUsualMostProcesses = 9;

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

bool has_verdict_or_count(const Schema& schema, const Row& row) {
  return std::ranges::any_of(schema.results, [&](const Column* column) {
    return column->judged && column->kind != ColumnKind::timing && row.cells.contains(column->name);
  });
}

}  // namespace

FamilyRunner::FamilyRunner(const FamilyPlan& plan, std::vector<Run>& runs, RunContext& context)
    : plan_(plan),
      schema_(plan.family->schema),
      runs_(runs),
      context_(context),
      takes_turns_(runs.size() > 1 && !plan.family->cold_driver && !plan.family->needs_gpu_alone &&
                   plan.fits_side_by_side(runs.size(), runs.front().target)),
      counts_(runs.size()) {}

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
  if (best.row.status == Status::ok) {
    best.row.cells.merge(counts_[run][{best.row.name, best.row.process}]);
  }
  store.append(schema_, best.row);
  best.row = store.rows(schema_).back();
  context_.progress.add_row();
  if (context_.json != nullptr) context_.json->add(schema_, best);
}

std::vector<FamilyRunner::Tally> FamilyRunner::assign_jobs(const Batch& batch, const Job& job,
                                                           std::size_t first_run,
                                                           std::size_t run_count) {
  std::vector<Tally> tallies;
  for (std::size_t worker = 0; worker < run_count; ++worker) {
    Run& run = runs_[first_run + worker];
    Job own = job;
    for (const auto& row : withdraw_failed(own, run.store.rows(schema_))) {
      keep(first_run + worker, {{row}}, false);
    }
    tallies.push_back({{schema_, own.cases, run_count == 1 && !plan_.family->cold_driver}});
    if (context_.workers.size() == worker) {
      context_.workers.emplace_back(batch.environment_on(run.target), context_.limits.case_limit,
                                    context_.disturbances);
    }
    context_.workers[worker].assign(own);
  }
  return tallies;
}

void FamilyRunner::end_workers() {
  const Stage stage("ending");
  for (auto& worker : context_.workers) worker.finish();
  context_.workers.clear();
  context_.disturbances.stop();
}

bool FamilyRunner::visit_cases(const Job& job, std::size_t first_run, std::vector<Tally>& tallies) {
  bool crowded = job.crowded;
  std::map<std::string, std::size_t> visited;
  for (const auto& name : job.cases) {
    // Who goes first rotates with a case's visits and processes.
    const std::size_t first = visited[name]++ + static_cast<std::size_t>(job.process);
    auto answers = visit_together(context_.workers, name, first);
    const std::string disturbance = context_.disturbances.take();
    const bool caught_unawares = !job.crowded && disturbance.contains(kOtherProcess);
    crowded = crowded || caught_unawares;
    for (auto& [worker, visit] : answers) {
      Tally& tally = tallies[worker];
      if (!disturbance.empty()) visit.row.cells[kDisturbed.name] = disturbance;
      if (visit.arithmetic_us > 0) {
        tally.arithmetic.add(visit.arithmetic_us);
        context_.load = visit.load;
      }
      tally.expense.add({.stages = visit.stages, .worker_peak_bytes = visit.peak_bytes});
      // Its holds were too short for a shared GPU. Those of a first use are long enough.
      if (caught_unawares && !job.takes_turns && !plan_.family->cold_driver &&
          has_verdict_or_count(schema_, visit.row)) {
        tally.visits.repeat(name);
      } else if (const auto all = tally.visits.add(visit); !all.empty()) {
        keep(first_run + worker, all, job.takes_turns);
      }
    }
  }
  return crowded;
}

void FamilyRunner::measure_together(const Batch& batch, std::size_t first_run,
                                    std::size_t run_count, bool hand_worker_on) {
  const Stopwatch watch;
  const Placement placement = find_placement(runs_[first_run].target.topology, batch.numa);
  std::optional<HostControls::Reading> controls;
  if (context_.workers.empty()) context_.disturbances.start();
  if (batch.timed) {
    const Stage stage("controls");
    controls = context_.controls_by_node[placement.memory_node].read(placement);
  }
  Job job{.family = schema_.name,
          .process = batch.process,
          .cases = batch.cases,
          .placement = placement,
          .timed = batch.timed,
          .takes_turns = run_count > 1,
          .crowded = context_.disturbances.crowded(),
          .load = context_.load};
  std::vector<Tally> tallies = assign_jobs(batch, job, first_run, run_count);
  for (;;) {
    job.crowded = visit_cases(job, first_run, tallies);
    job.load = context_.load;
    // Only a lone worker's visits are open-ended.
    job.cases = tallies.front().visits.take_further();
    if (job.cases.empty()) break;
    context_.workers.front().assign(job);
  }
  if (!hand_worker_on) end_workers();

  // A run waits for a busy host little longer than it has measured.
  const Micros worked =
      watch.elapsed() - std::chrono::duration<double>(tallies.front().expense.stages["waiting"]);
  context_.load.patience_us += worked.count();
  if (batch.timed) timing_ += worked;
  const Expense own{.seconds = watch.us() / 1e6, .stages = take_stage_seconds()};
  for (std::size_t worker = 0; worker < run_count; ++worker) {
    RunStore& store = runs_[first_run + worker].store;
    auto& [visits, arithmetic, expense] = tallies[worker];
    expense.add(own);
    store.account(schema_, expense.shared_by(run_count));
    if (!controls || arithmetic.values.empty()) continue;
    controls->microseconds["arithmetic_us"] = arithmetic.median();
    store.note_controls(schema_, controls->read_gbps, controls->microseconds);
  }
}

void FamilyRunner::count_work() {
  context_.progress.turn_to(schema_.name + ", counting");
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    const Stopwatch watch;
    counts_[run] = count_in_workers(plan_, uncounted_, runs_[run].target,
                                    context_.limits.case_limit, context_.disturbances);
    const double seconds = watch.us() / 1e6;
    runs_[run].store.account(schema_, {.seconds = seconds, .stages = {{"counting", seconds}}});
  }
  uncounted_.clear();
}

void FamilyRunner::measure(const Batch& batch, bool hand_worker_on) {
  if (!uncounted_.empty()) count_work();
  context_.progress.turn_to(schema_.name);
  if (batch.timed && takes_turns_) {
    measure_together(batch, 0, runs_.size(), false);
  } else {
    // Who goes first rotates, so that no variant always follows another.
    for (std::size_t turn = 0; turn < runs_.size(); ++turn) {
      const std::size_t run = (turn + static_cast<std::size_t>(batch.process)) % runs_.size();
      measure_together(batch, run, 1, hand_worker_on && runs_.size() == 1);
    }
  }
}

std::vector<Batch> FamilyRunner::plan_batches() {
  auto batches = schedule(plan_, runs_.front().store.rows(schema_), random_, visit_counts(false));
  context_.progress.expect(count_rows(batches) * runs_.size());
  if (plan_.family->count_work) uncounted_ = batches;
  return batches;
}

int FamilyRunner::unused_process() {
  int unused = 0;
  for (const Row& row : runs_.front().store.rows(schema_)) {
    unused = std::max(unused, row.process + 1);
  }
  return unused;
}

std::vector<PlannedCase> FamilyRunner::uncertain_cases() {
  const auto& rows = runs_.front().store.rows(schema_);
  const bool paired = runs_.size() > 1;
  Sharpness sharpness;
  sharpness.add(schema_, rows);
  std::map<std::string, std::size_t> processes;
  for (const Row& row : rows) {
    processes[row.name] += row.status == Status::failed ? kMostProcesses : 1;
  }
  const std::size_t most =
      paired || context_.limits.settling ? kMostProcesses : kUsualMostProcesses;
  auto cases = plan_.cases;
  std::erase_if(cases, [&](const PlannedCase& planned) {
    return !planned.timed || planned.processes == 1 || processes[planned.name] >= most ||
           !(paired ? spread_.undecided(planned.name) : sharpness.uncertain.contains(planned.name));
  });
  return cases;
}

// In fresh processes, since a process is the unit of evidence.
std::vector<Batch> FamilyRunner::plan_further_batches(int process) {
  if (!settling_ends_) {
    // Variants have had ten processes, and a plain run three.
    const Micros usual = timing_ * (runs_.size() > 1 ? 0.25 : 0.6);
    settling_ends_ = timing_ + context_.limits.settling.value_or(usual);
  }
  if (timing_ >= *settling_ends_) return {};
  auto batches =
      schedule_process({plan_.family, uncertain_cases()}, process, random_, visit_counts(true));
  const std::size_t rows = count_rows(batches);
  // On top of the plan, which may hold rows that this command was not asked for.
  for (auto& run : runs_) {
    Json& planned = run.store.manifest()["families"][schema_.name]["planned_rows"];
    planned = planned.get<std::size_t>() + rows;
  }
  context_.progress.expect(rows * runs_.size());
  return batches;
}

}  // namespace stallmap
