#include "harness/rounds.hpp"

#include <algorithm>
#include <set>
#include <tuple>

namespace stallmap {
namespace {

constexpr int kBeforeRounds = -1;

bool can_share_worker(const Plan& plan, const Step& first, const Step& second) {
  const auto set_up = [](const Batch& batch) {
    return std::tie(batch.timed, batch.process, batch.environment, batch.numa);
  };
  const Family& leader = *plan[first.family].family;
  return first.batch.timed && set_up(first.batch) == set_up(second.batch) && !first.cold_driver &&
         !leader.needs_gpu_alone && plan[second.family].family->shares_workers;
}

}  // namespace

std::vector<Step> in_rounds(const Plan& plan, const std::vector<std::vector<Batch>>& batches) {
  std::vector<Step> steps;
  for (std::size_t family = 0; family < plan.size(); ++family) {
    for (const Batch& batch : batches[family]) {
      steps.push_back({family, batch, batch.timed && plan[family].family->cold_driver});
    }
  }
  std::ranges::stable_sort(steps, {}, [&](const Step& step) {
    // A cold driver's batches stay together, since the driver is let go for them.
    if (!step.batch.timed || step.cold_driver) return std::pair(kBeforeRounds, step.cold_driver);
    // Last in their round, so that they do not part two families that could share a worker.
    return std::pair(step.batch.process, plan[step.family].family->needs_gpu_alone);
  });
  std::set<std::size_t> ended;
  for (std::size_t next = steps.size(); next > 0; --next) {
    Step& step = steps[next - 1];
    step.ends_family = ended.insert(step.family).second;
    step.hands_worker_on = next < steps.size() && can_share_worker(plan, step, steps[next]);
  }
  return steps;
}

}  // namespace stallmap
