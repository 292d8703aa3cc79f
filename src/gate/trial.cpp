#include "gate/trial.hpp"

#include "cuda/check.hpp"
#include "gate/verdict.hpp"

namespace stallmap {
namespace {

void clean_up(const Operation& operation) {
  drain();
  operation.clean_up();
  drain();
}

}  // namespace

double run_once(const Operation& operation) {
  operation.prepare();
  operation.arm();
  const double took = time_us(operation.issue);
  clean_up(operation);
  return took;
}

Micros warm_up(const Operation& operation) {
  run_once(operation);
  const Micros took(run_once(operation));
  operation.reset_output();
  return took;
}

void while_held(Gate& gate, const Operation& operation, cudaStream_t held,
                const std::function<void(const Hold&)>& trial) {
  // Asked first, so that nothing is left prepared when there can be no hold.
  gate.require_asynchronous_launches();
  operation.prepare();
  const Hold hold(gate, held);
  operation.arm();
  trial(hold);
  hold.finish();
  clean_up(operation);
}

bool waits_for_stream(Gate& gate, const Operation& operation, Micros ungated, cudaStream_t held) {
  const auto trial = [&](Micros patience) {
    std::optional<Micros> after_release;
    while_held(gate, operation, held, [&](const Hold& hold) {
      after_release = hold.outlasted_by(patience, operation.issue);
    });
    return after_release;
  };
  return decide_waits_by_release(ungated, trial,
                                 operation.queues_work ? kLeastPatienceForQueuing : kLeastPatience,
                                 [&] { return gate.crowded(); });
}

}  // namespace stallmap
