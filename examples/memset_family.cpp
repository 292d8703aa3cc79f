#include "benchmarks/shared/columns.hpp"
#include "benchmarks/shared/worker_rig.hpp"
#include "calls/catalogue.hpp"
#include "gate/trial.hpp"

namespace stallmap {
namespace {

void measure(Rig& rig, const Case& point, Measurement& results) {
  const Operation operation = make_operation(rig, point);
  warm_up(operation);
  const Series calls = results.sample({}, [&] { return run_once(operation); });
  operation.verify();
  results.set(column::call_us, calls.median());
}

}  // namespace

Family memset_family() {
  return {.schema = {.name = "memset",
                     .question = "How long does a memset hold the host?",
                     .axes = {&axis::call, &axis::dst, &axis::bytes, &axis::stream},
                     .results = {&column::call_us},
                     .grids = {find_call("cudaMemsetAsync").grid.over(axis::bytes, {KiB, MiB})},
                     .quick = Grid{}.only(axis::bytes, {KiB})},
          .measure = with_rig(measure),
          .footprint = [](const Case& point) { return call_footprint(point); }};
}

}  // namespace stallmap
