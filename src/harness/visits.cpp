#include "harness/visits.hpp"

#include <cmath>
#include <utility>

namespace stallmap {
namespace {

// More is worse, for a rate too.
double log_cost(const Column& timing, const Row& row) {
  const std::string cell = row.cell(timing.name);
  const double value = cell.empty() ? 0 : std::stod(cell);
  if (value <= 0) return 0;
  return timing.better == Better::higher ? -std::log(value) : std::log(value);
}

}  // namespace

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
    for (const auto* column : timings) cost += log_cost(*column, visit.row);
    return cost;
  });
  for (const auto& visit : visits) {
    if (const auto mark = visit.row.cells.find(kDisturbed.name); mark != visit.row.cells.end()) {
      best.row.cells.insert(*mark);
    }
  }
  return best;
}

TurnValues turns_of(const Schema& schema, const std::vector<Answer>& visits) {
  TurnValues turns;
  for (const auto* column : schema.judged_timings()) {
    auto& values = turns[column->name];
    for (const auto& visit : visits) {
      if (const auto own = visit.turn_values.find(column->name); own != visit.turn_values.end()) {
        values.insert(values.end(), own->second.begin(), own->second.end());
      } else if (const std::string cell = visit.row.cell(column->name); !cell.empty()) {
        values.push_back(std::stod(cell));
      }
    }
  }
  return turns;
}

}  // namespace stallmap
