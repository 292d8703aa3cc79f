#include "benchmarks/shared/columns.hpp"
#include "benchmarks/shared/worker_rig.hpp"
#include "calls/catalogue.hpp"
#include "cuda/check.hpp"
#include "gate/trial.hpp"
#include "gate/verdict.hpp"
#include "gate/watcher.hpp"
#include "support/thread_team.hpp"

namespace stallmap {
namespace {

const std::vector<std::pair<std::string, std::string>> kVictims = {
    {"launch", "call:cudaLaunchKernel/bytes:0"},
    {"pinned-copy", "call:cudaMemcpyAsync/src:pinned/dst:device/bytes:262144"},
    {"pageable-copy", "call:cudaMemcpyAsync/src:pageable/dst:device/bytes:262144"},
    {"malloc", "call:cudaMalloc/dst:device/bytes:4194304"},
    {"event-query", "call:cudaEventQuery"}};

const auto victim =
    choice_axis("victim", "The other thread's call, on an idle non-blocking stream");

const Verdict call_waits{"call_waits", "The first thread's call waits for its held stream"};
const Verdict victim_waits{"victim_waits", "The victim's call cannot return until that one does"};
const Timing unheld_us =
    Timing{"unheld_us", "Time in the first thread's call with nothing held; a few samples"}
        .unjudged();
const Timing victim_p50{"victim_us_p50", "Median time in the victim's call"};
const Timing victim_p99 =
    Timing{"victim_us_p99", "99th percentile of time in the victim's call"}.unjudged();
const Timing victim_max = Timing{"victim_us_max", "Longest time in the victim's call"}.unjudged();

Operation victim_operation(Rig& rig, const Case& point) {
  const auto entry = std::find_if(kVictims.begin(), kVictims.end(),
                                  [&](const auto& known) { return known.first == point[victim]; });
  return make_operation(
      rig, Case::from_name(entry->second).with(axis::stream, StreamKind::nonblocking), 1);
}

// Not through `Measurement::sample`, since the case is untimed. A slow call keeps its one sample.
double typical_us(const Operation& operation, Micros sample) {
  constexpr Budget kBudget{.time = Micros(400), .fewest = 1, .most = 9};
  Series calls{{sample.count()}};
  for (const Stopwatch spent; kBudget.wants_more(calls.values.size(), sample + spent.elapsed());) {
    calls.add(run_once(operation));
  }
  operation.reset_output();
  return calls.median();
}

void measure_wait(Rig& rig, const Case& point, Measurement& results) {
  const std::size_t calls = call_of(point).waits_when_full ? 100'000 : 1;
  cudaStream_t own = rig.stream(point[axis::stream]);
  const Operation first = make_operation(rig, point);
  const Micros first_ungated = warm_up(first);
  const bool waits = calls > 1 || waits_for_stream(process_gate(), first, first_ungated, own);
  results.set(call_waits, waits);
  results.set(unheld_us, typical_us(first, first_ungated));
  if (!waits) return;

  const Operation second = victim_operation(rig, point);
  ThreadTeam other_thread(1);
  Micros ungated{};
  other_thread.run([&](std::size_t) { ungated = warm_up(second); });
  if (waits_for_stream(process_gate(), second, ungated, own)) {
    throw Unsupported("the second thread's call waits for the held stream even when it is alone");
  }
  results.set(victim_waits, decide_waits(ungated, [&](Micros patience) {
                bool stuck = false;
                bool first_stuck = false;
                second.prepare();
                while_held(process_gate(), first, own, [&](const Hold& hold) {
                  second.arm();
                  const auto release_victim = [&] {
                    other_thread.start([&](std::size_t) {
                      stuck = hold.blocks(patience, second.issue);
                      hold.open();
                    });
                  };
                  // Ample, so that the first call is through with its own work and only waiting.
                  const Micros settled = 2 * first_patience(first_ungated) + patience / 2;
                  first_stuck =
                      count_returns(
                          calls, settled, [&](std::size_t) { first.issue(); }, release_victim)
                          .found;
                  other_thread.wait();
                });
                if (!first_stuck)
                  throw Unstable("the first thread's call did not wait in every trial");
                second.clean_up();
                return stuck;
              }));
  first.verify();
  second.verify();
}

void measure_latency(Rig& rig, const Case& point, Measurement& results) {
  // Paced: back to back, one long stall would count once among thousands of quick calls.
  constexpr Micros kPace(100);
  const Operation second = victim_operation(rig, point);
  warm_up(second);
  std::optional<Background> slow_thread;
  Micros slow_round{};
  if (point.has(axis::call)) {
    const Operation first = make_operation(rig, point);
    slow_round = Micros(time_us([&] { run_once(first); }));
    // With no pauses this thread would take the driver's locks again at once, and starve the
    // victim.
    slow_thread.emplace([first] {
      for (const auto& step : {first.issue, first.clean_up}) {
        step();
        std::this_thread::sleep_for(Micros(500));
      }
    });
  }
  const Budget budget{
      .time = std::max<Micros>(120 * kPace, 2 * slow_round), .most = 400, .warm_up = false};
  const Series took = results.sample(budget, [&] {
    second.arm();
    const double in_call = time_us(second.issue);
    second.clean_up();
    pause_for(kPace);
    return in_call;
  });
  if (slow_thread) slow_thread->stop();
  results.set(victim_p50, took.median());
  results.set(victim_p99, took.p99());
  results.set(victim_max, took.max());
  results.set(column::samples, static_cast<double>(took.values.size()));
}

void measure(Rig& rig, const Case& point, Measurement& results) {
  (point[axis::measure] == "wait" ? measure_wait : measure_latency)(rig, point, results);
}

Grid beside(const char* experiment, const Grid& call) {
  Strings victims;
  for (const auto& [name, victim_call] : kVictims) victims.push_back(name);
  return call.only(axis::measure, {experiment})
      .only(victim, victims)
      .preferring(axis::stream, {StreamKind::nonblocking})
      .preferring(axis::stream, {StreamKind::per_thread});
}

Grid beside(const char* experiment, const char* name, const char* detail = "") {
  return beside(experiment, find_call(name, detail).grid).preferring(axis::bytes, {0, 16 * MiB});
}

// The best-known waits, each beside every victim.
std::vector<Grid> studied_waits() {
  std::vector grids = {beside("wait", "cudaFree", "managed")};
  for (const char* name :
       {"cudaFree", "cudaFreeHost", "cudaHostUnregister", "cudaLaunchKernel",
        "cudaEventSynchronize", "cudaStreamSynchronize", "cudaDeviceSynchronize"}) {
    grids.push_back(beside("wait", name));
  }
  append(grids, to_and_from_device(beside("wait", "cudaMemcpyAsync"), {Memory::pageable}));
  append(grids,
         to_and_from_device(beside("wait", "cudaMemcpy"), {Memory::pageable, Memory::pinned}));
  for (Grid& grid : grids) {
    // Past both the pageable threshold and the sizes that are cut from existing blocks.
    grid = (grid.has(axis::dst) ? grid.over(axis::bytes, {4 * MiB}) : grid).untimed();
  }
  return grids;
}

// Nobody knows beforehand which calls wait, so each is tried where it is likeliest to.
Grid likeliest_wait(const Call& call) {
  const Grid towards_host = beside("wait", verdict_grid(call))
                                .preferring(victim, {kVictims.front().first})
                                .preferring(axis::dst, {Memory::pageable})
                                .preferring(axis::dst, {Memory::pinned});
  const bool uploads =
      towards_host.has(axis::dst) &&
      contains(towards_host.dimensions.at(axis::dst.name).values, axis::dst.encode(Memory::device));
  const Grid grid =
      towards_host.preferring(axis::src, {uploads ? Memory::pageable : Memory::device});
  const bool any_size = grid.has(axis::bytes) && grid.dimensions.at(axis::bytes.name).open;
  return any_size ? grid.over(axis::bytes, {4 * MiB}) : grid.preferring(axis::bytes, {0, 4 * MiB});
}

std::vector<Grid> grids() {
  std::vector<Grid> grids = studied_waits();
  for (const Call& call : catalogue()) {
    if (call.sweep != Sweep::ordering_only) grids.push_back(likeliest_wait(call));
  }

  grids.push_back(beside("latency", Grid{}));
  for (const char* name : {"cudaHostRegister", "cudaMallocHost", "cudaMalloc"})
    grids.push_back(beside("latency", name));
  grids.push_back(beside("latency", "cudaMemcpyAsync")
                      .over(axis::src, {Memory::pageable})
                      .over(axis::dst, {Memory::device}));
  return grids;
}

Grid quick() {
  return Grid{}
      .only(victim, {"launch", "pinned-copy"})
      .where([studied = studied_waits()](const Case& point) {
        return std::ranges::any_of(studied, [&](const Grid& grid) {
          return grid.admits(point) && grid.has(axis::detail) == point.has(axis::detail);
        });
      });
}

}  // namespace

Family threads_family() {
  return {
      .schema = {.name = "threads",
                 .question = "While one thread waits in a call, is another thread's call held up?",
                 .axes = {&axis::measure, &axis::call, &axis::detail, &axis::src, &axis::dst,
                          &axis::bytes, &axis::stream, &victim},
                 .results = {&call_waits, &victim_waits, &unheld_us, &victim_p50, &victim_p99,
                             &victim_max, &column::samples},
                 .grids = grids(),
                 .plots = {{"latency",
                            "The victim's p99, alone and beside a thread that repeats a slow call",
                            "victim",
                            {"victim_us_p99"},
                            "",
                            {{"measure", {"latency"}}},
                            true}},
                 .quick = quick()},
      .measure = with_rig(measure),
      .footprint = [](const Case& point) { return call_footprint(point); },
      .environment = call_worker,
      .summary =
          [](const Schema& schema, const std::vector<Row>& rows) {
            return table_of_exceptions(schema, rows, victim_waits);
          }};
}

}  // namespace stallmap
