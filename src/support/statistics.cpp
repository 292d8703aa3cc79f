#include "support/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace stallmap {
namespace {

std::vector<double> sorted(std::vector<double> values) {
  if (values.empty()) throw std::runtime_error("no samples were taken");
  std::sort(values.begin(), values.end());
  return values;
}

}  // namespace

double Series::median() const {
  const auto ordered = sorted(values);
  return (ordered[(ordered.size() - 1) / 2] + ordered[ordered.size() / 2]) / 2;
}

double Series::p99() const { return sorted(values)[(values.size() * 99 + 99) / 100 - 1]; }

double Series::max() const { return sorted(values).back(); }

double standard_error(std::vector<double> values, std::size_t trimmed) {
  std::ranges::sort(values);
  const double lowest = values[trimmed];
  const double highest = values[values.size() - 1 - trimmed];
  double mean = 0;
  for (double& value : values) {
    value = std::clamp(value, lowest, highest);
    mean += value / static_cast<double>(values.size());
  }
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const auto kept = static_cast<double>(values.size() - 2 * trimmed);
  return std::sqrt(squares / (kept * (kept - 1)));
}

}  // namespace stallmap
