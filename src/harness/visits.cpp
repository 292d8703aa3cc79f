#include "harness/visits.hpp"

#include <utility>

namespace stallmap {

Visits::Visits(const Strings& cases) {
  for (const auto& name : cases) ++left_[name];
}

std::vector<Answer> Visits::add(const Answer& visit) {
  int& left = left_.at(visit.row.name);
  if (left == 0) return {};
  if (visit.row.status != Status::ok) {
    left = 0;
    return {visit};
  }
  auto& visits = so_far_[visit.row.name];
  visits.push_back(visit);
  return --left == 0 ? std::exchange(visits, {}) : std::vector<Answer>{};
}

Answer best_visit(const Schema& schema, const std::vector<Answer>& visits) {
  const auto timings = schema.judged_timings();
  Answer best = *std::ranges::min_element(visits, {}, [&](const Answer& visit) {
    double cost = 0;
    for (const auto* column : timings) cost += log_cost(*column, visit.row).value_or(0);
    return cost;
  });
  for (const auto& visit : visits) {
    if (const auto mark = visit.row.cells.find(kDisturbed.name); mark != visit.row.cells.end()) {
      best.row.cells.insert(*mark);
    }
  }
  return best;
}

}  // namespace stallmap
