#include "harness/paired_spread.hpp"

#include <cmath>

#include "support/statistics.hpp"

namespace stallmap {
namespace {

Series log_ratios(const Column& timing, const std::vector<Row>& first,
                  const std::vector<Row>& other) {
  Series ratios;
  for (std::size_t turn = 0; turn < std::min(first.size(), other.size()); ++turn) {
    const auto before = log_cost(timing, first[turn]);
    const auto after = log_cost(timing, other[turn]);
    if (before && after) ratios.add(*after - *before);
  }
  return ratios;
}

// Of a mean that leaves out the lowest and the highest, since one hiccup decides nothing.
double standard_error(std::vector<double> values) {
  const std::size_t trimmed = values.size() >= 6 ? 1 : 0;
  std::ranges::sort(values);
  values.front() = values[trimmed];
  values.back() = values[values.size() - 1 - trimmed];
  double mean = 0;
  for (const double value : values) mean += value / static_cast<double>(values.size());
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const auto kept = static_cast<double>(values.size() - 2 * trimmed);
  return std::sqrt(squares / (kept * (kept - 1)));
}

}  // namespace

void PairedSpread::add(std::size_t variant, const std::vector<Row>& visits) {
  by_case_and_process_[visits.front().name][visits.front().process][variant] = visits;
}

bool PairedSpread::undecided(const std::string& name) const {
  if (!by_case_and_process_.contains(name)) return false;
  for (const Column* timing : timings_) {
    std::map<std::size_t, Series> by_variant;
    for (const auto& [process, variants] : by_case_and_process_.at(name)) {
      for (const auto& [variant, visits] : variants) {
        if (variant == 0 || !variants.contains(0)) continue;
        const Series ratios = log_ratios(*timing, variants.at(0), visits);
        if (!ratios.values.empty()) by_variant[variant].add(ratios.median());
      }
    }
    for (const auto& [variant, pairs] : by_variant) {
      if (pairs.values.size() > 1 && standard_error(pairs.values) > kWantedError) return true;
    }
  }
  return false;
}

}  // namespace stallmap
