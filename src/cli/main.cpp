#include "benchmarks/shared/worker_rig.hpp"
#include "benchmarks/suite.hpp"
#include "cli/app.hpp"
#include "cuda/device_facts.hpp"
#include "cuda/monitor.hpp"

int main(int argc, char** argv) {
  using namespace stallmap;
  return run_app(argc, argv, suite(),
                 {.probe = device_facts,
                  .monitor = monitor,
                  .read_activity = read_activity,
                  .read_usage = read_usage,
                  .warm_up = take_gpu,
                  .clear_worker = release_process_rig,
                  .expect_crowding = Gate::expect_crowding});
}
