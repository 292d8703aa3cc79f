#include "support/statistics.hpp"

#include <algorithm>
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

}  // namespace stallmap
