#include "harness/rounds.hpp"

#include <algorithm>
#include <tuple>

namespace stallmap {
namespace {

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
  std::vector<Step> untimed;
  for (std::size_t family = 0; family < plan.size(); ++family) {
    for (const Batch& batch : batches[family]) {
      (batch.timed ? steps : untimed)
          .push_back({family, batch, batch.timed && plan[family].family->cold_driver});
    }
  }
  // Last in their round come those that would part two families that could share a worker.
  std::ranges::stable_sort(steps, {}, [&](const Step& step) {
    return std::tuple(step.batch.process, step.cold_driver,
                      plan[step.family].family->needs_gpu_alone);
  });
  std::vector<std::ptrdiff_t> gaps;
  for (std::ptrdiff_t at = 1; at < std::ssize(steps); ++at) {
    if (steps[at].batch.process != steps[at - 1].batch.process) gaps.push_back(at);
  }
  if (gaps.empty()) gaps.push_back(0);
  for (std::size_t left = untimed.size(); left > 0; --left) {
    steps.insert(steps.begin() + gaps[(left - 1) * gaps.size() / untimed.size()],
                 std::move(untimed[left - 1]));
  }
  for (std::size_t next = 1; next < steps.size(); ++next) {
    steps[next - 1].hands_worker_on = can_share_worker(plan, steps[next - 1], steps[next]);
  }
  return steps;
}

}  // namespace stallmap
