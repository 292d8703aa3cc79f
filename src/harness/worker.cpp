#include "harness/worker.hpp"

#include <benchmark/benchmark.h>
#include <sched.h>
#include <sys/resource.h>

#include <cstdlib>

#include "harness/messages.hpp"
#include "host/host_facts.hpp"
#include "host/quiet_core.hpp"
#include "support/size.hpp"

namespace stallmap {
namespace {

constexpr auto kInstructionLimit = std::chrono::seconds(60);
// The parent bounds such a wait: it ends a worker that hangs, and a worker dies with the parent.
constexpr auto kUntilTold = std::chrono::days(30);

std::size_t peak_host_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::size_t>(usage.ru_maxrss) * KiB;
}

/// Sends each case's row to the parent as soon as Google Benchmark reports the case.
class RowReporter : public benchmark::BenchmarkReporter {
 public:
  RowReporter(Channel& parent, const Answer& latest) : parent_(parent), latest_(latest) {}

  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    const Run& run = runs.front();
    auto counters = run.counters;
    Answer answer = latest_;
    answer.samples = static_cast<std::int64_t>(counters[kSamplesCounter]);
    answer.manual_seconds = run.real_accumulated_time;
    answer.cpu_seconds = run.cpu_accumulated_time;
    answer.stages = take_stage_seconds();
    answer.peak_bytes = peak_host_bytes();
    parent_.send(encode(answer));
    // After a failure the context may be broken. The parent starts a fresh worker.
    if (answer.row.status == Status::failed) std::_Exit(0);
  }

 private:
  Channel& parent_;
  const Answer& latest_;
};

Answer measure_case(const Measure& measure, const std::string& name, int process,
                    benchmark::State& state, Measurement measurement) {
  const auto without_results = [&](Status status, const std::exception& why) {
    state.SkipWithError(why.what());
    return Answer{Row::without_results(name, process, status, why.what())};
  };
  try {
    const Stage stage("cases");
    const Case point = Case::from_name(name);
    measure(point, measurement);
    while (!measurement.sampled() && state.KeepRunning()) state.SetIterationTime(0);
    Row row{.name = name, .process = process, .cells = measurement.cells()};
    row.cells.insert(point.values.begin(), point.values.end());
    return {.row = row, .turn_values = measurement.turn_values()};
  } catch (const UsageError&) {
    throw;
  } catch (const Unsupported& why) {
    return without_results(Status::unsupported, why);
  } catch (const Unstable& why) {
    return without_results(Status::unstable, why);
  } catch (const std::exception& why) {
    return without_results(Status::failed, why);
  }
}

int pause(Channel& parent, bool wants_turn) {
  parent.send(encode(Pause{wants_turn, sched_getcpu()}));
  return std::stoi(parent.receive(kUntilTold).value());
}

void do_job(const Job& job, Channel& parent, const Family& family, const Platform& platform) {
  move_to(job.placement);
  const Ids& cpus = job.placement.cpus;
  QuietCore core(cpus, time_arithmetic, [&](int cpu) { hop_to(cpu, cpus); });
  const auto await_turn = [&] {
    const int cpu = pause(parent, true);
    if (cpu == kAnyCpu) {
      core.seek(sched_getcpu());
    } else if (cpu != sched_getcpu()) {
      hop_to(cpu, cpus);
    }
    platform.warm_up();
  };
  const TurnTaking turns{await_turn, [&] { pause(parent, false); }};
  const bool within_cases = job.takes_turns && family.pauses_between_samples;
  const auto seek_quiet_core = [&] {
    const Stage stage("controls");
    core.seek(sched_getcpu());
  };
  const auto after_long_sample = [&] {
    if (family.pauses_between_samples) seek_quiet_core();
  };
  const Measure& measure = job.counts_work ? family.count_work : family.measure;
  BusyHost host(platform.loadavg, job.load);
  if (job.crowded) platform.expect_crowding();
  if (job.takes_turns) platform.warm_up();

  Answer latest;
  for (const auto& name : job.cases) {
    const auto body = [&](benchmark::State& state) {
      if (job.takes_turns) {
        within_cases ? turns.await_others() : turns.await_turn();
      } else if (job.timed) {
        const Stage stage("waiting");
        host.wait_out_spell();
        seek_quiet_core();
      }
      latest = measure_case(measure, name, job.process, state,
                            Measurement(state, within_cases ? &turns : nullptr, after_long_sample));
      latest.cpu = sched_getcpu();
      if (job.timed) latest.arithmetic_us = time_arithmetic();
      latest.met_load = job.timed && !job.takes_turns && host.in_spell();
      latest.load = host.memory();
    };
    benchmark::RegisterBenchmark(name.c_str(), body)->Iterations(1)->UseManualTime();
  }
  RowReporter reporter(parent, latest);
  benchmark::RunSpecifiedBenchmarks(&reporter, "all");
  benchmark::ClearRegisteredBenchmarks();
}

Family make_family(const Suite& suite, const std::string& name) {
  const auto maker = std::ranges::find(suite, name, &FamilyMaker::name);
  if (maker == suite.end()) throw UsageError("There is no family " + name);
  return maker->make();
}

void work(Channel& parent, const Suite& suite, const Platform& platform) {
  for (std::optional<Family> family;;) {
    const auto job = read_as<Job>(decode(parent.receive(kUntilTold).value()));
    if (job.cases.empty()) return;
    if (!family || family->schema.name != job.family) {
      if (family) platform.clear_worker();
      family = make_family(suite, job.family);
    }
    do_job(job, parent, *family, platform);
    if (job.counts_work) return;
  }
}

void probe(Channel& parent, const Platform& platform) {
  Json facts = platform.probe(std::stoi(parent.receive(kInstructionLimit).value()));
  facts.update(host_facts());
  parent.send(dump(facts));
  // It may be kept, to hold the driver open.
  while (!parent.closed()) parent.receive(kInstructionLimit);
}

}  // namespace

void serve_as_child(const std::string& role, pid_t parent, const Suite& suite,
                    const Platform& platform) {
  Channel channel = attach_to_parent(parent);
  try {
    if (role == kWorkerRole) {
      work(channel, suite, platform);
    } else if (role == kProbeRole) {
      probe(channel, platform);
    } else {
      make_family(suite, role).companion(channel);
    }
  } catch (const std::exception& error) {
    channel.send(encode_refusal(error.what()));
  }
  // The kernel frees everything sooner than destructors would.
  std::_Exit(0);
}

}  // namespace stallmap
