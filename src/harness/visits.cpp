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

// Those that met no load come first.
std::vector<const Answer*> best_first(const Schema& schema, const std::vector<Answer>& visits) {
  const auto timings = schema.judged_timings();
  std::vector<const Answer*> ranked;
  for (const Answer& visit : visits) ranked.push_back(&visit);
  std::ranges::stable_sort(ranked, {}, [&](const Answer* visit) {
    double cost = 0;
    for (const auto* column : timings) cost += log_cost(*column, visit->row);
    return std::pair(visit->met_load, cost);
  });
  return ranked;
}

}  // namespace

Visits::Visits(const Schema& schema, const Strings& cases, bool open_ended)
    : schema_(schema), open_ended_(open_ended) {
  for (const auto& name : cases) ++cases_[name].planned;
}

// A case that is cheap enough for several visits is visited until another bears the best one out.
bool Visits::wants_another(const OfCase& visits) const {
  constexpr double kAgreement = 0.05;
  if (!open_ended_ || visits.made.size() >= kMost) return false;
  const auto ranked = best_first(schema_, visits.made);
  if (ranked[visits.planned - 1]->met_load) return true;
  const auto differs = [&](const Column* timing) {
    return std::abs(log_cost(*timing, ranked[0]->row) - log_cost(*timing, ranked[1]->row)) >
           kAgreement;
  };
  return visits.planned > 1 && std::ranges::any_of(schema_.judged_timings(), differs);
}

std::vector<Answer> Visits::add(const Answer& visit) {
  OfCase& visits = cases_.at(visit.row.name);
  if (visits.over) return {};
  if (visit.row.status != Status::ok) {
    visits.over = true;
    return {visit};
  }
  visits.made.push_back(visit);
  if (visits.made.size() < visits.planned) return {};
  if (wants_another(visits)) {
    repeat(visit.row.name);
    return {};
  }
  visits.over = true;
  return std::exchange(visits.made, {});
}

Strings Visits::take_further() {
  std::erase_if(further_, [&](const std::string& name) { return cases_.at(name).over; });
  return std::exchange(further_, {});
}

Answer best_visit(const Schema& schema, const std::vector<Answer>& visits) {
  Answer best = *best_first(schema, visits).front();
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
