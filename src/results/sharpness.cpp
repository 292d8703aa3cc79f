#include "results/sharpness.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "support/statistics.hpp"

namespace stallmap {

double margin_between_runs(std::vector<double> processes) {
  // Student's t for 95% on both sides, by degrees of freedom from 2.
  constexpr std::array kStudent = {4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23};
  if (processes.size() < 3) return std::numeric_limits<double>::infinity();
  for (double& value : processes) value = std::log(value);
  // A run's figure is the median, which a few stray processes do not move.
  const std::size_t trimmed = processes.size() < 5 ? 0 : processes.size() / 4;
  const std::size_t freedom = processes.size() - 2 * trimmed - 1;
  return std::numbers::sqrt2 * standard_error(processes, trimmed) *
         kStudent[std::min(freedom - 2, kStudent.size() - 1)];
}

void Sharpness::add(const Schema& schema, const std::vector<Row>& rows) {
  for (const Column* column : schema.judged_timings()) {
    std::map<std::string, std::vector<double>> undisturbed;
    for (const Row& row : rows) {
      if (row.status != Status::ok || !row.cells.contains(column->name)) continue;
      auto& values = undisturbed[row.name];
      const double value = std::stod(row.cell(column->name));
      if (value > 0 && row.cell(kDisturbed.name).empty()) values.push_back(value);
    }
    for (const auto& [name, values] : undisturbed) {
      if (schema.is_descriptive(Case::from_name(name), *column)) continue;
      ++timings;
      if (margin_between_runs(values) <= std::log1p(kWithin)) {
        ++settled;
      } else {
        uncertain.insert(name);
      }
    }
  }
}

}  // namespace stallmap
