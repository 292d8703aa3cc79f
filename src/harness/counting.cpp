#include "harness/counting.hpp"

#include <deque>

#include "host/limits.hpp"

namespace stallmap {
namespace {

// What a call does can depend on what its process did before. So who counts what, and in which
// order, is the same on every host.
constexpr std::size_t kMostCasesOfWorker = 64;

struct Share {
  Job job;
  Environment environment;
};

std::vector<Share> deal_out(const FamilyPlan& plan, const std::vector<Batch>& batches,
                            const Target& target) {
  std::vector<Share> shares;
  for (const Batch& batch : batches) {
    if (!batch.timed || batch.process >= kCountedProcesses) continue;
    Strings cases;
    for (const auto& planned : plan.cases) {
      if (contains(batch.cases, planned.name)) cases.push_back(planned.name);
    }
    const std::size_t workers = (cases.size() - 1) / kMostCasesOfWorker + 1;
    for (std::size_t worker = 0; worker < workers; ++worker) {
      Job job{.family = plan.family->schema.name,
              .process = batch.process,
              .placement = find_placement(target.topology, batch.numa),
              .counts_work = true};
      for (std::size_t i = worker; i < cases.size(); i += workers) job.cases.push_back(cases[i]);
      shares.push_back({job, batch.environment_on(target)});
    }
  }
  std::ranges::stable_sort(shares, std::greater{},
                           [](const Share& share) { return share.job.cases.size(); });
  return shares;
}

}  // namespace

WorkCounts count_in_workers(const FamilyPlan& plan, const std::vector<Batch>& batches,
                            const Target& target, Micros case_limit,
                            DisturbanceMonitor& disturbances) {
  const std::vector<Share> shares = deal_out(plan, batches, target);
  if (shares.empty()) return {};
  std::size_t at_once = HostLimits().usable_cpus();
  while (at_once > 1 && !plan.fits_side_by_side(at_once, target)) --at_once;

  WorkCounts counts;
  std::deque<SupervisedWorker> workers;
  disturbances.start();
  for (std::size_t oldest = 0; oldest < shares.size(); ++oldest) {
    while (workers.size() < at_once && oldest + workers.size() < shares.size()) {
      const Share& next = shares[oldest + workers.size()];
      workers.emplace_back(next.environment, case_limit, disturbances).assign(next.job);
    }
    for (const auto& name : shares[oldest].job.cases) {
      const Row row = std::get<Answer>(workers.front().receive()).row;
      counts[{name, row.process}] =
          row.status == Status::ok ? row.cells : Cells{{kNotCounted.name, row.reason}};
    }
    workers.front().finish();
    workers.pop_front();
  }
  disturbances.stop();
  return counts;
}

}  // namespace stallmap
