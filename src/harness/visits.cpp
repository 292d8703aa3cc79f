#include "harness/visits.hpp"

namespace stallmap {

Visits::Visits(const Schema& schema, const Strings& cases) : schema_(schema) {
  for (const auto& name : cases) ++left_[name];
}

std::optional<Answer> Visits::add(const Answer& visit) {
  int& left = left_.at(visit.row.name);
  if (left == 0) return std::nullopt;
  if (visit.row.status != Status::ok) {
    left = 0;
    return visit;
  }
  const auto [whole, first] = so_far_.try_emplace(visit.row.name, visit);
  if (!first) merge(whole->second, visit);
  return --left == 0 ? std::optional(whole->second) : std::nullopt;
}

void Visits::merge(Answer& whole, const Answer& visit) const {
  whole.samples += visit.samples;
  whole.manual_seconds += visit.manual_seconds;
  whole.cpu_seconds += visit.cpu_seconds;
  whole.row.cells.insert(visit.row.cells.begin(), visit.row.cells.end());
  for (const auto* column : schema_.results) {
    const std::string cell = visit.row.cell(column->name);
    if (column->kind != ColumnKind::timing || cell.empty()) continue;
    std::string& best = whole.row.cells[column->name];
    const double gain = std::stod(cell) - std::stod(best);
    if (column->better == (gain > 0 ? Better::higher : Better::lower)) best = cell;
  }
}

}  // namespace stallmap
