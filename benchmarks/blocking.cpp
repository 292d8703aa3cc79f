#include "benchmarks/blocking.hpp"

#include "calls/catalogue.hpp"
#include "calls/waiting.hpp"
#include "core/blocking_summary.hpp"
#include "cuda/check.hpp"

namespace stallmap {
namespace {

const Verdict waits_own{"waits_own", "The call waits for earlier work in its own stream"};
const Verdict waits_legacy{"waits_legacy", "It waits for earlier work in the legacy stream"};
const Verdict waits_blocking{"waits_blocking", "It waits for another, blocking stream"};
const Verdict waits_nonblocking{"waits_nonblocking", "It waits for another, non-blocking stream"};
const Verdict done_on_return{
    "done_on_return", "No trial found its work unfinished when it returned", Better::neither};
const Note documented{"documented", "What NVIDIA documents: async, waits, may-wait or unstated"};

// A race by nature, so quick calls get many chances to lose it.
bool always_done_on_return(const Operation& operation, cudaStream_t stream) {
  bool done = true;
  Operation queried = operation;
  queried.issue = [&] {
    operation.issue();
    done = finished(cudaStreamQuery(stream));
  };
  const Stopwatch spent;
  for (int trial = 0; done && (trial < 3 || (trial < 30 && spent.us() < 1000)); ++trial) {
    run_once(queried);
  }
  return done;
}

void measure(Rig& rig, const Case& point, Measurement& results) {
  rig.gate().require_asynchronous_launches();
  const Operation operation = make_operation(rig, point);
  const Micros ungated = warm_up(operation);

  cudaStream_t own = rig.stream(point[axis::stream]);
  const bool for_own = waits_for_stream(rig, operation, ungated, own);
  for (const auto& [column, held] : held_streams(rig, own)) {
    results.set(*column, held == own ? for_own : waits_for_stream(rig, operation, ungated, held));
  }

  const Call& call = call_of(point);
  // A call that returned while its stream was held has left its work queued there.
  if (call.queues_work)
    results.set(done_on_return, for_own && always_done_on_return(operation, own));
  static const Strings words = {"async", "waits", "may-wait", "unstated"};
  results.set(documented, words.at(static_cast<std::size_t>(call.documented(point))));
  operation.verify();
}

std::vector<Grid> grids() {
  std::vector<Grid> grids;
  for (const Call& call : catalogue()) {
    const Grid grid = call.grid.untimed();
    const Grid two_sizes = grid.preferring(axis::bytes, {KiB, 256 * KiB});
    if (!grid.has(axis::src) || call.name() == "cudaMemcpy" || call.name() == "cudaMemcpyAsync") {
      grids.push_back(grid);
    } else if (call.name() != "cudaLaunchKernel") {
      // Pageable uploads are where size decides.
      grids.push_back(
          grid.preferring(axis::src, {Memory::pageable}).preferring(axis::dst, {Memory::device}));
      grids.push_back(two_sizes.preferring(axis::dst, {Memory::device}));
      grids.push_back(two_sizes.preferring(axis::src, {Memory::device}));
    }
  }
  return grids;
}

Grid quick() { return usual_calls().only(axis::bytes, {0, 256 * KiB, 16 * MiB}); }

}  // namespace

std::array<std::pair<const Verdict*, cudaStream_t>, 4> held_streams(Rig& rig, cudaStream_t own) {
  return {{{&waits_own, own},
           {&waits_legacy, cudaStreamLegacy},
           {&waits_blocking, rig.stream(StreamKind::blocking, 1)},
           {&waits_nonblocking, rig.stream(StreamKind::nonblocking, 1)}}};
}

Family blocking_family() {
  return {
      .schema = {.name = "blocking",
                 .question = "What does each call wait for, and is its work done when it returns?",
                 .axes = {&axis::call, &axis::detail, &axis::src, &axis::dst, &axis::bytes,
                          &axis::stream},
                 .results = {&waits_own, &waits_legacy, &waits_blocking, &waits_nonblocking,
                             &done_on_return, &documented},
                 .grids = grids(),
                 .quick = quick()},
      .measure = with_rig(measure),
      .footprint = [](const Case& point) { return call_footprint(point); },
      .summary = blocking_summary,
      .headline = true};
}

}  // namespace stallmap
