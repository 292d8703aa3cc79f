#pragma once

#include <set>
#include <string>
#include <vector>

#include "results/row.hpp"

namespace stallmap {

/// How well a family's rows know its timings: those that a comparison gates on, one for each case
/// and column. It looks at their spread alone, so choosing by it favours no outcome.
struct Sharpness {
  /// A timing is settled if two runs like this one would rarely differ by more than this share.
  static constexpr double kWithin = 0.10;

  std::size_t timings = 0;
  std::size_t settled = 0;
  /// The cases with a timing that is not.
  std::set<std::string> uncertain;

  void add(const Schema& schema, const std::vector<Row>& rows);
  /// Whether a comparison with this run could judge enough timings to pass.
  [[nodiscard]] bool suffices() const { return settled * 100 >= timings * 95; }
};

/// By how much, as a logarithm, the figure of another run with these processes' spread may differ.
double margin_between_runs(std::vector<double> processes);

}  // namespace stallmap
