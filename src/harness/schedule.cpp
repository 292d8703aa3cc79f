#include "harness/schedule.hpp"

#include <set>
#include <tuple>

namespace stallmap {

std::vector<Batch> schedule(const FamilyPlan& plan, const std::vector<Row>& done,
                            std::mt19937& random) {
  std::set<std::pair<std::string, int>> present;
  for (const auto& row : done) present.emplace(row.name, row.process);

  std::map<std::tuple<int, bool, Environment>, Strings> groups;
  std::map<std::string, std::ptrdiff_t> ranks;
  for (const auto& planned : plan.cases) {
    ranks[planned.name] = plan.family->order(planned.point);
    const Environment environment = plan.family->environment(planned.point);
    for (int process = 0; process < planned.processes; ++process) {
      if (present.contains({planned.name, process})) continue;
      groups[{process, planned.timed, environment}].push_back(planned.name);
    }
  }
  std::vector<Batch> batches;
  for (auto& [key, cases] : groups) {
    std::shuffle(cases.begin(), cases.end(), random);
    std::stable_sort(cases.begin(), cases.end(), [&](const auto& left, const auto& right) {
      return ranks[left] < ranks[right];
    });
    batches.push_back({std::get<int>(key), std::get<Environment>(key), cases});
  }
  return batches;
}

std::size_t count_rows(const std::vector<Batch>& batches) {
  std::size_t rows = 0;
  for (const auto& batch : batches) rows += batch.cases.size();
  return rows;
}

}  // namespace stallmap
