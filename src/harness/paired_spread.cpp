#include "harness/paired_spread.hpp"

#include <cmath>

#include "support/statistics.hpp"

namespace stallmap {
namespace {

Series log_ratios(const std::vector<double>& first, const std::vector<double>& other) {
  Series ratios;
  for (std::size_t turn = 0; turn < std::min(first.size(), other.size()); ++turn) {
    if (first[turn] > 0 && other[turn] > 0) ratios.add(std::log(other[turn] / first[turn]));
  }
  return ratios;
}

}  // namespace

void PairedSpread::add(std::size_t variant, const Row& row, const TurnValues& turns) {
  by_case_and_process_[row.name][row.process][variant] = turns;
}

bool PairedSpread::undecided(const std::string& name) const {
  if (!by_case_and_process_.contains(name)) return false;
  std::map<std::pair<std::size_t, std::string>, Series> by_variant_and_timing;
  for (const auto& [process, variants] : by_case_and_process_.at(name)) {
    for (const auto& [variant, turns] : variants) {
      if (variant == 0 || !variants.contains(0)) continue;
      for (const auto& [timing, values] : turns) {
        const Series ratios = log_ratios(variants.at(0).at(timing), values);
        if (!ratios.values.empty()) by_variant_and_timing[{variant, timing}].add(ratios.median());
      }
    }
  }
  return std::ranges::any_of(by_variant_and_timing, [](const auto& entry) {
    const auto& pairs = entry.second.values;
    return pairs.size() > 1 && standard_error(pairs, pairs.size() >= 6 ? 1 : 0) > kWantedError;
  });
}

}  // namespace stallmap
