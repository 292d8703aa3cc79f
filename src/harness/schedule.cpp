#include "harness/schedule.hpp"

#include <set>
#include <tuple>

#include "host/placement.hpp"

namespace stallmap {
namespace {

using ProcessesOf = std::function<std::vector<int>(const PlannedCase&)>;

std::vector<Batch> into_batches(const FamilyPlan& plan, const ProcessesOf& processes_of,
                                std::mt19937& random, VisitCounts visit_counts) {
  std::map<std::tuple<int, bool, Environment, std::string>, Strings> groups;
  std::map<std::string, std::ptrdiff_t> ranks;
  for (const auto& planned : plan.cases) {
    ranks[planned.name] = plan.family->order(planned.point);
    const Environment environment = plan.family->environment(planned.point);
    const bool cheap = plan.family->revisited(planned.point);
    const std::size_t visits = planned.processes == 1 ? 1
                               : cheap                ? visit_counts.cheap
                                                      : visit_counts.costly;
    const std::string numa = planned.point.find(kNuma).value_or(kNear);
    for (const int process : processes_of(planned)) {
      Strings& cases = groups[{process, planned.timed, environment, numa}];
      cases.insert(cases.end(), visits, planned.name);
    }
  }
  std::vector<Batch> batches;
  for (auto& [key, cases] : groups) {
    std::shuffle(cases.begin(), cases.end(), random);
    std::stable_sort(cases.begin(), cases.end(), [&](const auto& left, const auto& right) {
      return ranks[left] < ranks[right];
    });
    batches.push_back({std::get<int>(key), std::get<bool>(key), std::get<Environment>(key),
                       std::get<std::string>(key), cases});
  }
  return batches;
}

}  // namespace

std::vector<Batch> schedule(const FamilyPlan& plan, const std::vector<Row>& done,
                            std::mt19937& random, VisitCounts visit_counts) {
  std::set<std::pair<std::string, int>> present;
  for (const auto& row : done) present.emplace(row.name, row.process);
  const auto missing = [&](const PlannedCase& planned) {
    std::vector<int> processes;
    for (int process = 0; process < planned.processes; ++process) {
      if (!present.contains({planned.name, process})) processes.push_back(process);
    }
    return processes;
  };
  return into_batches(plan, missing, random, visit_counts);
}

std::vector<Batch> schedule_process(const FamilyPlan& plan, int process, std::mt19937& random,
                                    VisitCounts visit_counts) {
  return into_batches(
      plan, [=](const PlannedCase&) { return std::vector{process}; }, random, visit_counts);
}

std::size_t count_rows(const std::vector<Batch>& batches) {
  std::size_t rows = 0;
  for (const auto& batch : batches) rows += std::set(batch.cases.begin(), batch.cases.end()).size();
  return rows;
}

}  // namespace stallmap
